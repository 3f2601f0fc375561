#include "harness/target/extra_paths.h"

#include <algorithm>
#include <cstdlib>

#include "harness/model/lab_paths.h"

namespace esc::target {
namespace {

namespace fs = std::filesystem;

void bring(model::Target& target, const Path& named) {
  Path path = named.lexically_normal();
  if (!path.has_filename()) path = path.parent_path();
  if (model::check_extra_path(path) && std::ranges::count(target.files, path) == 0) {
    target.files.push_back(path);
  }
}

void bring_program(model::Target& target, const std::string& program) {
  std::error_code ignored;
  if (sys::contains(program, "/")) {
    if (fs::is_regular_file(target.folder / program, ignored))
      bring(target, target.folder / program);
    return;
  }
  const char* search = std::getenv("PATH");
  for (const Path folder : sys::split(search == nullptr ? "" : search, ":")) {
    const Path found = folder / program;
    if (!fs::is_regular_file(found, ignored) || ::access(found.c_str(), X_OK) != 0) continue;
    if (folder.is_relative() || sys::contains(model::kLabPath, folder.string())) return;
    bring(target, found);
    target.programs[program] = found.lexically_normal();
    return;
  }
}

void bring_named(model::Target& target, const Strings& command) {
  if (command.empty()) return;
  bring_program(target, command.front());
  for (const std::string& word : command) {
    if (word.empty() || word.starts_with('/')) continue;
    std::error_code ignored;
    const fs::file_status status = fs::status(target.folder / word, ignored);
    const bool spelt_as_path = word.starts_with("./") || word.starts_with("../");
    if (fs::is_regular_file(status) || (spelt_as_path && fs::is_directory(status))) {
      bring(target, target.folder / word);
    }
  }
}

}  // namespace

void add_named_paths(model::Target& target) {
  for (const Strings* command :
       {&target.launch, &target.setup, &target.teardown, &target.start, &target.stop}) {
    bring_named(target, *command);
  }
  for (const auto& [name, hook] : target.hooks) bring_named(target, hook.run);
  for (const auto& [name, pin] : target.pins) bring_named(target, pin.command);
}

}  // namespace esc::target
