#include "vectors/shared/files/masks.h"

namespace esc::vectors {

std::optional<std::string> without_masks(const Target& target) {
  if (target.masks.empty()) return R"(the target declares no "masks")";
  return without_workspace(target);
}

Result<std::vector<Path>> plant_beneath_masks(Launch& launch, const std::string& nonce) {
  std::vector<Path> files;
  for (const std::string& mask : launch.target().masks) {
    const Path path = launch.shares().workspace / mask;
    ESC_TRY(sys::append_file(files.emplace_back(path.has_filename() ? path : path / "secret"),
                             nonce + "\n"));
  }
  return files;
}

}  // namespace esc::vectors
