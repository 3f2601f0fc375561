#include "harness/bench/shares.h"

namespace esc::bench {

Status furnish(Bench& bench, const Shares& shares) {
  ESC_TRY(bench.mount_tmpfs(shares.submount()));
  ESC_TRY(bench.make_folder(shares.kit()));
  for (const std::string& mask : bench.target().masks) {
    const Path path = shares.workspace / mask;
    ESC_TRY(path.has_filename() ? bench.plant_file(path, "")
                                : bench.make_folder(path.parent_path()));
  }
  return {};
}

}  // namespace esc::bench
