#include "harness/vm/initramfs.h"

#include <algorithm>

#include "harness/model/lab_paths.h"
#include "harness/sys/process.h"

namespace esc::vm {
namespace {

Result<std::string> run_in_lab(Strings argv) {
  return sys::run_tool({.argv = std::move(argv), .env = {std::format("PATH={}", model::kLabPath)}});
}

}  // namespace

Result<Strings> module_files(const Path& root, const std::string& release, const Strings& names) {
  Strings argv{"modprobe", "--dirname", root, "--set-version", release, "--show-depends", "--all"};
  argv.insert(argv.end(), names.begin(), names.end());
  ESC_LET(const std::string plan, run_in_lab(std::move(argv)));
  Strings files;
  for (const std::string& line : sys::split(plan, "\n")) {
    const Strings words = sys::split(line);
    if (words.at(0) == "insmod" && !std::ranges::contains(files, words.at(1))) {
      files.push_back(words[1]);
    }
  }
  return files;
}

Result<std::string> make_initramfs(const std::map<std::string, Path>& files,
                                   const Strings& modules) {
  Strings argv{"vm-initramfs"};
  for (const auto& [name, file] : files) argv.push_back(name + "=" + file.string());
  argv.emplace_back("--");
  argv.insert(argv.end(), modules.begin(), modules.end());
  return run_in_lab(std::move(argv));
}

}  // namespace esc::vm
