#include "harness/target/extra_paths.h"

#include <algorithm>
#include <cstdlib>

#include "harness/model/lab_paths.h"
#include "harness/target/installation.h"

namespace esc::target {
namespace {

namespace fs = std::filesystem;

void bring(model::Target& target, const Path& named) {
  Path path = named.lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (model::check_extra_path(path) && !std::ranges::contains(target.files, path)) {
    target.files.push_back(path);
  }
}

void bring_program(model::Target& target, const std::string& program, int depth = 0);

// With each link on the way to its file, its package and its interpreter.
void bring_installed(model::Target& target, Path program, int depth) {
  constexpr int kMostLinks = 40;
  constexpr int kMostInterpreters = 4;
  std::error_code no_link;
  for (int links = 0; links < kMostLinks && !no_link; ++links) {
    program = program.lexically_normal();
    if (depth + links == 0 || !model::is_system_path(program)) bring(target, program);
    if (const auto folder = package_folder(program); folder && !model::is_system_path(*folder))
      bring(target, *folder);
    const Path link = fs::read_symlink(program, no_link);
    if (!no_link) program = fs::weakly_canonical(program.parent_path(), no_link) / link;
  }
  if (const std::string interpreter = interpreter_of(program);
      !interpreter.empty() && depth < kMostInterpreters)
    bring_program(target, interpreter, depth + 1);
}

void bring_program(model::Target& target, const std::string& program, int depth) {
  std::error_code ignored;
  if (program.contains("/")) {
    if (fs::is_regular_file(target.folder / program, ignored))
      bring_installed(target, target.folder / program, depth);
    return;
  }
  const char* search = std::getenv("PATH");
  for (const Path folder : sys::split(search == nullptr ? "" : search, ":")) {
    // A Nix profile is a link to the store, where a lab can find it.
    const Path real_folder = fs::weakly_canonical(folder, ignored);
    const Path found = (model::is_system_path(real_folder) ? real_folder : folder) / program;
    if (!fs::is_regular_file(found, ignored) || ::access(found.c_str(), X_OK) != 0) continue;
    if (folder.is_relative() || model::kLabPath.contains(folder.string())) return;
    // A version manager's shim would look for the rest of that manager.
    if (depth > 0 && folder.filename() == "shims") continue;
    bring_installed(target, found, depth);
    target.programs[program] = found.lexically_normal();
    return;
  }
}

// Whether a command's word is a path from `folder` to something that the command needs.
bool names_path(const Path& folder, const std::string& word) {
  if (word.empty() || word.starts_with('/')) return false;
  std::error_code ignored;
  const fs::file_status status = fs::status(folder / word, ignored);
  const bool spelt_as_path = word.starts_with("./") || word.starts_with("../");
  return fs::is_regular_file(status) || (spelt_as_path && fs::is_directory(status));
}

void bring_named(model::Target& target, const Strings& command) {
  if (command.empty()) return;
  bring_program(target, command.front());
  for (const std::string& word : command) {
    if (names_path(target.folder, word)) bring(target, target.folder / word);
  }
}

}  // namespace

void add_named_paths(model::Target& target) {
  for (const Strings* command :
       {&target.launch, &target.setup, &target.teardown, &target.start, &target.stop}) {
    bring_named(target, *command);
  }
  for (const auto& [name, hook] : target.hooks) bring_named(target, hook.run);
  for (const auto& [name, endpoint] : target.endpoints) {
    if (names_path(target.folder, endpoint)) bring(target, target.folder / endpoint);
  }
  for (const auto& [name, pin] : target.pins) bring_named(target, pin.command);
}

void add_command_paths(model::Target& target, Strings& command) {
  for (std::string& word : command) {
    if (word.contains("/") && !names_path(target.folder, word) && names_path(".", word)) {
      word = fs::absolute(word).lexically_normal();
      bring(target, word);
    }
  }
  bring_named(target, command);
}

}  // namespace esc::target
