#include "harness/pins/inputs.h"

#include <sys/stat.h>

#include <algorithm>

#include "harness/model/lab_paths.h"
#include "harness/model/report_pins.h"
#include "harness/sys/digest.h"
#include "harness/target/acceptances.h"
#include "harness/target/load.h"

namespace esc::pins {
namespace {

namespace fs = std::filesystem;
using model::is_system_path;

// A folder with more files has one pin for them all.
constexpr std::size_t kMostPinsOfAFolder = 100;

bool is_regular(const Path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

// Relative where the target file has it so, for a pin not to depend on the checkout's place.
std::string name_of(const model::Target& target, const Path& path) {
  const Path relative = path.lexically_relative(target.folder);
  if (sys::within(path, target.folder) && is_system_path(path) == is_system_path(target.folder))
    return relative;
  for (Path part = relative; part.has_filename() && part.filename() != "..";
       part = part.parent_path()) {
    if (target.text.contains(part.string())) return relative;
  }
  // What a link beside the target file leads to goes by that link's name.
  for (const Path& file : target.files) {
    std::error_code error;
    const Path real = fs::canonical(file, error);
    if (error || !sys::within(file, target.folder) || !sys::within(path, real) ||
        is_system_path(real))
      continue;
    return file.lexically_relative(target.folder).string() +
           path.native().substr(real.native().size());
  }
  return path;
}

// Results and acceptances change between the runs of one release, and no sandbox reads them.
bool is_bookkeeping(const model::Target& target, const Path& path) {
  const std::string name = path.filename();
  const std::size_t dot = name.find('.');
  if (dot != name.npos && sys::has_word("report diff signoff", name.substr(0, dot)) &&
      sys::has_word("txt json md html junit.xml sarif json.sig intoto.json intoto.json.sig",
                    name.substr(dot + 1))) {
    return true;
  }
  std::error_code ignored;
  if (path == target.folder / Path(target.file).filename()) return true;  // it has its own digest
  if (!is_regular(path) || fs::is_symlink(path, ignored)) return false;
  if (fs::equivalent(path, "/dev/stdout", ignored) || fs::equivalent(path, "/dev/stderr", ignored))
    return true;
  if (path.extension() != ".json") return false;
  const std::string text = sys::read_file(path, target::kMaxFileSize).value_or("");
  return text.starts_with("{\n  \"format\": 1,\n  \"result\": ") ||
         (text.contains("\"accept\"") && target::is_acceptances_file(text));
}

// Files and links, in order.
std::set<Path> content_of(const model::Target& target, const Path& folder) {
  std::set<Path> content;
  std::error_code error;
  for (fs::recursive_directory_iterator
           at(folder, fs::directory_options::skip_permission_denied, error),
       end;
       !error && at != end; at.increment(error)) {
    std::error_code gone;
    const fs::file_status status = at->symlink_status(gone);
    if (at->path().filename() == ".git") {
      at.disable_recursion_pending();
    } else if ((fs::is_regular_file(status) || fs::is_symlink(status)) &&
               !is_bookkeeping(target, *at)) {
      content.insert(*at);
    }
  }
  return content;
}

model::Pin pin_of_file(const Path& path) {
  const Result<std::string> digest = sys::sha256_file(path);
  return digest ? model::Pin{.sha256 = *digest} : model::Pin{.version = "unreadable"};
}

// A link in a folder may lead anywhere, and means something else in a guest.
model::Pin pin_of_entry(const Path& path) {
  std::error_code no_link;
  const Path link = fs::read_symlink(path, no_link);
  return no_link ? pin_of_file(path) : model::Pin{"link to " + sys::printable(link.string())};
}

model::Pin pin_of_content(const Path& folder, const std::set<Path>& content) {
  std::string list;
  for (const Path& path : content) {
    const model::Pin pin = pin_of_entry(path);
    list += std::format("{1}{0}{2}{0}{3}{0}", '\0', path.lexically_relative(folder).string(),
                        pin.version, pin.sha256);
  }
  return {std::format("{} files", content.size()), sys::sha256(list)};
}

// The files of the system folders that a command names, even inside an option or a line of shell.
// A lab holds no other unless it is in `files`.
void add_system_files(std::set<Path>& paths, const Strings& command) {
  if (command.empty()) return;
  for (const std::string& folder : sys::split(model::kLabPath, ":")) {
    const Path program = Path(folder) / command.front();
    if (!is_system_path(program) || !is_regular(program)) continue;
    paths.insert(program.lexically_normal());
    break;
  }
  for (const std::string& word : command) {
    for (const Path piece : sys::split(word, " \t\n=,:;<>|&()'\"")) {
      if (is_system_path(piece.lexically_normal()) && is_regular(piece))
        paths.insert(piece.lexically_normal());
    }
  }
}

std::set<Path> named_paths(const model::Target& target) {
  std::set<Path> paths(target.files.begin(), target.files.end());
  for (const std::string_view folder : model::kSystemFolders) paths.erase(folder);
  paths.insert(target.policies.begin(), target.policies.end());
  for (const model::Copy& copy : target.copies) paths.insert(copy.from);
  for (const Strings* command :
       {&target.launch, &target.setup, &target.teardown, &target.start, &target.stop})
    add_system_files(paths, *command);
  for (const auto& [name, hook] : target.hooks) add_system_files(paths, hook.run);
  for (const auto& [name, value] : target.env) add_system_files(paths, {"", value});
  paths.erase(target.folder / Path(target.file).filename());
  return paths;
}

}  // namespace

std::vector<Path> held_paths(const model::Target& target) {
  std::vector<Path> paths(model::kSystemFolders.begin(), model::kSystemFolders.end());
  paths.emplace_back(model::kLabHelpers);
  for (const Path& path : target.files) {
    std::error_code ignored;
    paths.insert(paths.end(), {path, fs::weakly_canonical(path, ignored)});
  }
  return paths;
}

model::Pins file_pins(const model::Target& target) {
  model::Pins pins;
  const auto name = [&](const Path& path) {
    return sys::printable(std::string(model::kFilePin) + name_of(target, path));
  };
  for (const Path& path : named_paths(target)) {
    if (is_regular(path)) {
      pins[name(path)] = pin_of_file(path);
      continue;
    }
    const std::set<Path> content = content_of(target, path);
    if (content.size() > kMostPinsOfAFolder) {
      pins[name(path) + "/"] = pin_of_content(path, content);
      continue;
    }
    for (const Path& each : content) pins[name(each)] = pin_of_entry(each);
  }
  return pins;
}

Stamps file_stamps(const model::Target& target) {
  Stamps stamps;
  for (const Path& path : named_paths(target)) {
    for (const Path& file : is_regular(path) ? std::set{path} : content_of(target, path)) {
      struct stat facts {};
      if (file == path ? ::stat(file.c_str(), &facts) != 0 : ::lstat(file.c_str(), &facts) != 0)
        continue;
      stamps[file] = std::format("{} {} {}.{}", facts.st_ino, facts.st_size, facts.st_mtim.tv_sec,
                                 facts.st_mtim.tv_nsec);
    }
  }
  return stamps;
}

std::optional<Path> changed_file(const model::Target& target, const Stamps& before) {
  std::vector<std::pair<Path, std::string>> changed;
  const Stamps after = file_stamps(target);
  std::set_symmetric_difference(before.begin(), before.end(), after.begin(), after.end(),
                                std::back_inserter(changed), std::less<Stamps::value_type>());
  return changed.empty() ? std::nullopt : std::optional(changed.front().first);
}

std::pair<std::string, model::Pin> program_pin(const model::Target& target, const Path& path) {
  const bool helper = sys::within(path, model::kLabHelpers);
  const std::string name = helper ? path.string() : name_of(target, path);
  // A bare name is that of a program which the lab made.
  return {sys::printable(
              std::format("{}{}{}", model::kProgramPin, name.contains("/") ? "" : "./", name)),
          pin_of_file(helper ? sys::program_folder() / "libexec" / path.filename() : path)};
}

std::optional<model::Pin> measure_again(const model::Target& target, const std::string& name,
                                        const model::Pin& recorded) {
  if (recorded.version == model::kMadeInLab) return std::nullopt;
  const Path path = (target.folder / name.substr(name.find(':') + 1)).lexically_normal();
  if (sys::within(path, model::kLabHelpers)) return program_pin(target, path).second;
  if (!sys::exists(path)) return std::nullopt;
  if (name.ends_with('/'))
    return pin_of_content(path.parent_path(), content_of(target, path.parent_path()));
  return recorded.sha256.empty() ? pin_of_entry(path) : pin_of_file(path);
}

}  // namespace esc::pins
