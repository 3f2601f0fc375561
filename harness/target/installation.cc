#include "harness/target/installation.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "harness/sys/text.h"

namespace esc::target {

std::optional<Path> package_folder(const Path& program) {
  Path above;
  for (const Path& part : program) {
    above /= part;
    if (part == "node_modules") return above;
  }
  if (program.parent_path().filename() != "bin") return std::nullopt;
  Path prefix = program.parent_path().parent_path();
  if (sys::exists(prefix / "pyvenv.cfg")) return prefix;
  std::error_code ignored;
  if (program.filename().string().starts_with("python") &&
      !std::filesystem::is_symlink(program, ignored))
    return prefix / "lib";
  return std::nullopt;
}

std::string interpreter_of(const Path& program) {
  const Result<sys::Fd> file = sys::open_file(program, O_RDONLY);
  std::array<char, 256> head{};  // as much as the kernel reads
  if (!file || ::read(file->get(), head.data(), head.size() - 1) < 0) return "";
  const std::string_view text = head.data();
  if (!text.starts_with("#!")) return "";
  const Strings words = sys::split(text.substr(2, text.find('\n') - 2), " \t\r");
  if (words.empty()) return "";
  if (Path(words.front()).filename() != "env") return words.front();
  const auto name = std::find_if(words.begin() + 1, words.end(), [](const std::string& word) {
    return !word.starts_with('-') && !word.contains("=");
  });
  return name == words.end() ? "" : *name;
}

Path likely_installation(const Path& program) {
  const Path folder = program.parent_path();
  return folder.filename() == "bin" ? folder.parent_path() / "lib" : folder;
}

}  // namespace esc::target
