// JSON as people write it (comments, BOM, CRLF), read with the place of every value.
//
// A reader takes what it wants from the nodes and then asks `Document::status()`. A node of the
// wrong type gives an empty value and records an error; the first error is the one reported, as
// "FILE:LINE:COLUMN: KEY: CAUSE".
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/sys/files.h"
#include "harness/sys/names.h"
#include "harness/sys/text.h"

namespace esc::sys {

enum class JsonType { absent, null, boolean, number, string, array, object };
struct JsonValue;
struct DocumentState;

// A view of one value, valid while its document lives.
class Node {
 public:
  JsonType type() const;
  // Whether the value is there and not null.
  explicit operator bool() const { return type() > JsonType::null; }
  // The member's name, if this is a member of an object.
  const std::string& key() const;
  // "hooks.export.run[2]"
  std::string path() const;
  const std::string& file() const;
  std::size_t line() const;

  // A member, which may be absent. It is an error if this is present and no object.
  Node operator[](std::string_view key) const;
  // A member that must be there.
  Node required(std::string_view key) const;
  // Both are empty for an absent or null value.
  std::vector<Node> items() const;
  std::vector<Node> members() const;
  // Any other key is an error that suggests the nearest of these.
  void allow_keys(const Strings& keys) const;

  // The fallback is for an absent or null value.
  std::string text(std::string_view fallback = "") const;
  Strings texts() const;
  // A string's content, or the spelling of a number or boolean.
  std::string scalar(std::string_view fallback = "") const;
  bool boolean(bool fallback = false) const;
  std::uint64_t natural(std::uint64_t fallback = 0) const;
  std::int64_t integer(std::int64_t fallback = 0) const;
  double real(double fallback = 0) const;

  template <typename Enum>
  Enum choice(Enum fallback = {}) const {
    if (!*this) return fallback;
    const std::string name = text();
    const std::optional<Enum> value = from_name<Enum>(name);
    if (!value) reject("unknown value \"" + name + "\"" + suggestion(name, all_names<Enum>()));
    return value.value_or(fallback);
  }

  // Records an error at this value.
  void reject(std::string_view cause) const;

 private:
  friend class Document;
  Node(DocumentState* document, const JsonValue* value) : document_(document), value_(value) {}
  bool holds(JsonType wanted) const;

  DocumentState* document_;
  const JsonValue* value_;  // null if absent
};

class Document {
 public:
  static constexpr std::size_t kMaxDepth = 64;

  Document() = default;
  // For what builds a tree of its own; see document_tree.h.
  Document(std::shared_ptr<DocumentState> state, const JsonValue* root)
      : state_(std::move(state)), root_(root) {}

  // `name` begins every error. A key that repeats within an object is an error.
  static Result<Document> parse(std::string text, std::string name);
  static Result<Document> load(const Path& file, std::size_t limit);

  Node root() const;
  const std::string& text() const;
  Status status() const;

 private:
  std::shared_ptr<DocumentState> state_;
  const JsonValue* root_ = nullptr;
};

}  // namespace esc::sys
