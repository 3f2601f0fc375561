#include "harness/target/load.h"

#include <nlohmann/json.hpp>

#include "harness/target/engine.h"
#include "harness/target/extra_paths.h"
#include "harness/target/reader.h"

namespace esc::target {
namespace {

// The target as it is once its engine has been added, if it asks for one. Errors go to `root`.
model::Target with_engine(model::Target written, const sys::Node& root,
                          const model::Vocabulary& vocabulary, bool check_paths) {
  // A `setup` may start an engine of the target's own.
  if (!root["engine"].boolean(written.setup.empty())) return written;
  const Result<std::optional<Completion>> completion = complete_for_engine(written);
  if (!completion) root["launch"].reject(completion.error().message);
  if (!completion || !*completion) {
    if (root["engine"]) root["engine"].reject("the launch is not a line of a known engine");
    return written;
  }
  const auto& [engine, text, notes] = **completion;
  const Result<sys::Document> whole = sys::Document::parse(text, "");
  model::Target target =
      whole ? read_target(whole->root(), written.folder, vocabulary, check_paths) : written;
  if (const Status read = whole ? whole->status() : whole.error(); !read) {
    // Its place and key are those of a text that the user never sees.
    const std::string& message = read.error().message;
    root["launch"].reject(message.substr(message.find(": ", message.find(": ") + 1) + 2));
  }
  target.text = written.text;
  target.written_launch = written.launch;
  target.engine = engine;
  target.notes = notes;
  return target;
}

Result<model::Target> read(std::string text, const std::string& file, const Path& folder,
                           const model::Vocabulary& vocabulary, bool check_paths) {
  ESC_LET(const sys::Document document,
          sys::Document::parse(std::move(text), file.empty() ? "the command line" : file));
  model::Target target = read_target(document.root(), folder, vocabulary, check_paths);
  ESC_TRY(document.status());
  target.written_launch = target.launch;
  target.text = document.text();
  target = with_engine(std::move(target), document.root(), vocabulary, check_paths);
  ESC_TRY(document.status());
  target.file = file;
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
