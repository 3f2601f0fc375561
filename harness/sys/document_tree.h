// The values behind a Document, for what builds one: a parser, or a translation from another
// format.
#pragma once

#include <deque>

#include "harness/sys/document.h"

namespace esc::sys {

// The words in another file that a translated value stands for.
struct Origin {
  std::string file;
  std::size_t line = 0;
  std::string path;
};

struct JsonValue {
  JsonType type = JsonType::null;
  std::size_t offset = 0;
  const JsonValue* parent = nullptr;
  std::string key;
  std::string scalar;  // a string's content, or the spelling of a number or boolean
  std::vector<const JsonValue*> children;
  const Origin* origin = nullptr;  // if set, it is the value's place
};

struct DocumentState {
  // With no values yet. Text that is empty or binary is an error.
  static Result<std::shared_ptr<DocumentState>> of(std::string text, std::string name);

  std::string name;
  std::string text;
  std::vector<std::size_t> line_starts{0};
  std::deque<JsonValue> values;
  std::deque<Origin> origins;
  std::optional<Error> error;

  std::size_t line_of(std::size_t offset) const;
  // Only the first error is kept.
  void reject(std::size_t offset, std::string_view cause);
};

}  // namespace esc::sys
