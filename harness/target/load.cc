#include "harness/target/load.h"

#include <nlohmann/json.hpp>

#include "harness/target/extra_paths.h"
#include "harness/target/reader.h"

namespace esc::target {
namespace {

Result<model::Target> read(std::string text, const std::string& file, const Path& folder,
                           const model::Vocabulary& vocabulary, bool check_paths) {
  ESC_LET(const sys::Document document,
          sys::Document::parse(std::move(text), file.empty() ? "the command line" : file));
  model::Target target = read_target(document.root(), folder, vocabulary, check_paths);
  ESC_TRY(document.status());
  target.file = file;
  target.written_launch = target.launch;
  target.text = document.text();
  if (target.name.empty()) {
    const Path named = file.empty() ? Path(target.launch.front()) : Path(file).stem();
    target.name = (named == "target" ? folder : named).filename();
  }
  target.name = sys::printable(target.name);
  if (check_paths) add_named_paths(target);
  return target;
}

}  // namespace

Result<model::Target> parse(std::string text, const std::string& file, const Path& folder,
                            const model::Vocabulary& vocabulary) {
  return read(std::move(text), file, folder, vocabulary, false);
}

Result<model::Target> resolve(std::string text, const std::string& file, const Path& folder,
                              const model::Vocabulary& vocabulary) {
  return read(std::move(text), file, folder, vocabulary, true);
}

Result<model::Target> load(const std::string& file, const model::Vocabulary& vocabulary) {
  ESC_LET(std::string text, sys::read_file(file, kMaxFileSize));
  std::error_code error;
  const Path folder =
      std::filesystem::canonical(std::filesystem::absolute(file).parent_path(), error);
  if (error) return fail("{}: {}", file, error.message());
  return resolve(std::move(text), file, folder, vocabulary);
}

Result<model::Target> from_launcher(const Strings& launch, const model::Vocabulary& vocabulary) {
  std::string text;
  try {
    text = nlohmann::json{{"launch", launch}}.dump();
  } catch (const nlohmann::json::type_error&) {
    return fail("the launcher's command line is not valid UTF-8");
  }
  std::error_code error;
  const Path folder = std::filesystem::current_path(error);
  if (error) return fail("the working folder: {}", error.message());
  return resolve(std::move(text), "", folder, vocabulary);
}

}  // namespace esc::target
