#include "harness/report/templates.h"

#include <fcntl.h>

#include "harness/sys/text.h"

namespace esc::report {
namespace {

namespace fs = std::filesystem;

Error in_the_way(const Path& path) {
  return fail("{} is there already, and init replaces nothing; choose another place with --target",
              path.string());
}

// By destination, the file to copy there.
Result<std::map<Path, Path>> plan_copies(const Path& target_file, const Path& to) {
  std::map<Path, Path> copies{{to, target_file}};
  if (target_file.filename() != "target.json") return copies;
  const Path folder = target_file.parent_path();
  std::error_code error;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder, error)) {
    const Path& from = entry.path();
    if (from == target_file || !entry.is_regular_file(error)) continue;
    const Path place = to.parent_path() / from.lexically_relative(folder);
    if (!copies.emplace(place, from).second) return in_the_way(place);
  }
  if (error) return fail("{}: {}", folder.string(), error.message());
  return copies;
}

}  // namespace

std::map<std::string, Path> find_templates(const Path& bundled) {
  std::map<std::string, Path> found;
  std::error_code absent;
  for (const Path& file : fs::directory_iterator(bundled / "templates", absent)) {
    if (file.extension() == ".json") found[file.stem()] = file;
  }
  for (const Path& folder : fs::directory_iterator(bundled / "products", absent)) {
    if (sys::exists(folder / "target.json")) found[folder.filename()] = folder / "target.json";
  }
  return found;
}

std::string template_summary(const Path& file) {
  for (const std::string& line : sys::split(sys::read_file(file).value_or(""), "\n")) {
    const std::string_view text = sys::trim(line);
    if (text.starts_with("//")) return std::string(sys::trim(text.substr(2)));
  }
  return "";
}

Result<std::vector<Path>> copy_template(const Path& bundled, const std::string& name,
                                        const Path& to) {
  const std::map<std::string, Path> templates = find_templates(bundled);
  if (!templates.contains(name)) {
    Strings names;
    for (const auto& [known, file] : templates) names.push_back(known);
    return fail("unknown template \"{}\"{}", name, sys::suggestion(name, names));
  }
  ESC_LET(const auto copies, plan_copies(templates.at(name), to));
  for (const auto& [place, from] : copies) {
    if (sys::exists(place)) return in_the_way(place);
  }
  std::vector<Path> written;
  for (const auto& [place, from] : copies) {
    ESC_LET(const std::string bytes, sys::read_file(from));
    ESC_TRY(create_file(place, bytes, ::access(from.c_str(), X_OK) == 0 ? 0777 : 0666));
    written.push_back(place);
  }
  return written;
}

Status create_file(const Path& path, std::string_view bytes, mode_t mode) {
  if (path.has_parent_path()) ESC_TRY(sys::make_folders(path.parent_path()));
  const Result<sys::Fd> fd = sys::open_file(path, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!fd) return fd.error().code == EEXIST ? in_the_way(path) : fd.error();
  const Status wrote = sys::write_all(fd->get(), bytes);
  if (wrote) return {};
  ::unlink(path.c_str());
  return fail("{}: {}", path.string(), wrote.error().message);
}

}  // namespace esc::report
