#include "harness/cli/accepting.h"

#include "harness/target/acceptances.h"
#include "vectors/catalogue.h"

namespace esc::cli {

Option accept_option() {
  return {.name = "--accept",
          .value = "FILE",
          .help = "Also apply the acceptances in this file",
          .repeats = true};
}

Result<std::vector<model::AcceptanceFile>> read_acceptance_files(
    const Arguments& arguments, const std::set<std::string>& targets) {
  const Strings names(targets.begin(), targets.end());
  std::vector<model::AcceptanceFile> files;
  for (const std::string& name : arguments.all("--accept")) {
    if (name.empty()) return fail("--accept is empty");
    ESC_LET(model::AcceptanceFile file, target::load_acceptances(name, vectors::vocabulary()));
    if (file.target.empty() && names.size() > 1)
      return fail(R"({}: "target" must say which of {} these are for)", name,
                  sys::join(names, ", "));
    if (!file.target.empty() && !targets.contains(file.target))
      return fail(R"({}: target: there is no target "{}" here{})", name, file.target,
                  sys::suggestion(file.target, names));
    files.push_back(std::move(file));
  }
  return files;
}

Result<std::vector<model::Acceptance>> read_acceptances(const Arguments& arguments,
                                                        const std::string& target,
                                                        std::vector<model::Acceptance> own) {
  ESC_LET(const auto files, read_acceptance_files(arguments, {target}));
  for (const model::AcceptanceFile& file : files)
    own.insert(own.end(), file.accept.begin(), file.accept.end());
  return own;
}

}  // namespace esc::cli
