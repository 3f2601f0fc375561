#include "harness/target/acceptances.h"

#include "harness/model/date.h"
#include "harness/sys/digest.h"
#include "harness/target/load.h"
#include "harness/target/reader.h"

namespace esc::target {
namespace {

using sys::Node;

void check_shape(const Node& root) {
  if (root.type() != sys::JsonType::object) root.reject(R"(expected an object with "accept")");
  root.allow_keys({"$schema", "target", "accept"});
  root.required("accept");
}

}  // namespace

std::vector<model::Acceptance> read_acceptances(const Node& list,
                                                const model::Vocabulary& vocabulary,
                                                bool any_check) {
  std::vector<model::Acceptance> all;
  for (const Node& entry : list.items()) {
    entry.allow_keys({"id", "owner", "reason", "expires"});
    const model::Acceptance& accepted = all.emplace_back(
        model::Acceptance{nonempty(entry.required("id")), nonempty(entry.required("owner")),
                          nonempty(entry.required("reason")), entry.required("expires").text()});
    if (!any_check || model::class_of(accepted.id) != model::kCheckClass)
      check_glob(entry["id"], accepted.id, vocabulary);
    if (accepted.expires != "never" && !model::parse_date(accepted.expires)) {
      entry["expires"].reject("\"" + accepted.expires +
                              R"(" is not a date (YYYY-MM-DD) or "never")");
    }
  }
  return all;
}

Result<model::AcceptanceFile> parse_acceptances(std::string text, const std::string& file,
                                                const model::Vocabulary& vocabulary) {
  const std::string digest = sys::sha256(text);
  ESC_LET(const sys::Document document, sys::Document::parse(std::move(text), file));
  const Node root = document.root();
  check_shape(root);
  model::AcceptanceFile read{file, digest, sys::printable(nonempty(root["target"])),
                             read_acceptances(root["accept"], vocabulary, true)};
  ESC_TRY(document.status());
  for (model::Acceptance& entry : read.accept) entry.file = file;
  return read;
}

Result<model::AcceptanceFile> load_acceptances(const std::string& file,
                                               const model::Vocabulary& vocabulary) {
  ESC_LET(std::string text, sys::read_file(file, kMaxFileSize));
  return parse_acceptances(std::move(text), file, vocabulary);
}

bool is_acceptances_file(std::string text) {
  const auto document = sys::Document::parse(std::move(text), "");
  if (document) check_shape(document->root());
  return document && document->status();
}

}  // namespace esc::target
