#include "harness/advice/output_folder.h"

#include <unistd.h>

namespace esc::advice {

Path OutputFolder::place(const Path& name) {
  const auto [known, fresh] = places_.try_emplace(name, folder_ / name);
  Path& path = known->second;
  for (int number = 2; fresh && sys::exists(path); ++number)
    path =
        folder_ / std::format("{}-{}{}", name.stem().string(), number, name.extension().string());
  return path;
}

std::string OutputFolder::spell(const Path& file) const {
  return (sys::within(file, start_) ? "./" : "") + file.lexically_relative(start_).string();
}

Status OutputFolder::hold(const std::map<Path, File>& files) {
  if (!files.empty() && !sys::exists(folder_)) {
    ESC_TRY(sys::make_folders(folder_));
    made_folder_ = true;
  }
  for (const auto& [name, path] : places_) {
    const auto file = files.find(path);
    if (file == files.end()) {
      ::unlink(path.c_str());
    } else {
      ESC_TRY(sys::write_file(path, file->second.content));
    }
  }
  if (files.empty() && made_folder_) ::rmdir(folder_.c_str());
  return {};
}

}  // namespace esc::advice
