#include "harness/host/shares.h"

namespace esc::host {

Status populate(LabHost& lab_host, const Shares& shares) {
  ESC_TRY(lab_host.mount_tmpfs(shares.submount()));
  ESC_TRY(lab_host.make_folder(shares.kit()));
  for (const std::string& mask : lab_host.target().masks) {
    const Path path = shares.workspace / mask;
    ESC_TRY(path.has_filename() ? lab_host.plant_file(path, "")
                                : lab_host.make_folder(path.parent_path()));
  }
  return {};
}

}  // namespace esc::host
