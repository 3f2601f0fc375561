#include "harness/sys/document.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <unordered_set>

#include "harness/sys/document_tree.h"

namespace esc::sys {

Result<std::shared_ptr<DocumentState>> DocumentState::of(std::string text, std::string name) {
  auto state = std::make_shared<DocumentState>();
  state->name = std::move(name);
  state->text = std::move(text);
  if (trim(state->text).empty()) return fail("{}:1:1: the file is empty", state->name);
  for (std::size_t at = 0; (at = state->text.find('\n', at)) != std::string::npos;) {
    state->line_starts.push_back(++at);
  }
  // nlohmann takes a NUL for the end of input, and would drop what follows in silence.
  if (const std::size_t nul = state->text.find('\0'); nul != std::string::npos) {
    state->reject(nul, "a NUL byte: this is binary or UTF-16; save it as UTF-8");
  }
  if (state->error) return *state->error;
  return state;
}

std::size_t DocumentState::line_of(std::size_t offset) const {
  return std::ranges::upper_bound(line_starts, offset) - line_starts.begin();
}

void DocumentState::reject(std::size_t offset, std::string_view cause) {
  if (error) return;
  constexpr std::size_t kLongestCause = 600;
  const std::size_t line = line_of(offset);
  error = fail("{}:{}:{}: {}", name, line, offset - line_starts[line - 1] + 1,
               printable(cause.substr(0, kLongestCause)));
}

namespace {

constexpr Names<7> kTypeNames{"nothing",  "null",   "true or false", "a number",
                              "a string", "a list", "an object"};

// Builds the tree from nlohmann's events. They carry no position, so it is taken from the stream.
class Builder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Builder(DocumentState& document, std::streambuf& input) : document_(document), input_(input) {}

  bool null() override { return add(JsonType::null, "", 4); }
  bool boolean(bool value) override { return word(JsonType::boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return number(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return number(std::to_string(value)); }
  bool number_float(number_float_t, const string_t& text) override { return number(text); }
  bool string(string_t& text) override { return add(JsonType::string, text, text.size() + 2); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(JsonType::object); }
  bool start_array(std::size_t) override { return open(JsonType::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_ = name;
    key_offset_ = start_of(name.size() + 2);
    if (open_.back().keys.insert(name).second) return true;
    document_.reject(key_offset_, "the key \"" + name + "\" appears twice");
    return false;
  }

  bool parse_error(std::size_t position, const std::string&,
                   const nlohmann::json::exception& error) override {
    const std::string_view what = error.what();
    const std::size_t cause = what.find(": ");
    document_.reject(std::min(position - 1, document_.text.size()),
                     what.substr(cause == what.npos ? 0 : cause + 2));
    return false;
  }

 private:
  struct Open {
    JsonValue* value;
    std::unordered_set<std::string> keys;
  };

  std::size_t start_of(std::size_t length) {
    const std::size_t consumed = input_.pubseekoff(0, std::ios::cur, std::ios::in);
    return consumed - std::min(consumed, length);
  }

  bool add(JsonType type, std::string scalar, std::size_t length) {
    JsonValue& value = document_.values.emplace_back(
        JsonValue{.type = type, .offset = start_of(length), .scalar = std::move(scalar)});
    if (open_.empty()) return true;
    JsonValue& parent = *open_.back().value;
    value.parent = &parent;
    parent.children.push_back(&value);
    if (parent.type == JsonType::object) {
      value.key = key_;
      value.offset = key_offset_;
    }
    return true;
  }
  bool word(JsonType type, const std::string& text) { return add(type, text, text.size()); }
  // The lexer has read one character past a number.
  bool number(const std::string& text) { return add(JsonType::number, text, text.size() + 1); }

  bool open(JsonType type) {
    add(type, "", 1);
    open_.push_back({&document_.values.back()});
    if (open_.size() <= Document::kMaxDepth) return true;
    document_.reject(start_of(1), std::format("nested deeper than {} levels", Document::kMaxDepth));
    return false;
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  DocumentState& document_;
  std::streambuf& input_;
  std::vector<Open> open_;
  std::string key_;
  std::size_t key_offset_ = 0;
};

std::string path_of(const JsonValue* value) {
  if (value != nullptr && value->origin != nullptr) return value->origin->path;
  if (value == nullptr || value->parent == nullptr) return "";
  const std::string above = path_of(value->parent);
  if (value->parent->type == JsonType::object) {
    return above.empty() ? value->key : above + "." + value->key;
  }
  const auto& siblings = value->parent->children;
  return std::format("{}[{}]", above, std::ranges::find(siblings, value) - siblings.begin());
}

}  // namespace

JsonType Node::type() const { return value_ == nullptr ? JsonType::absent : value_->type; }

const std::string& Node::key() const {
  static const std::string kNone;
  return value_ == nullptr ? kNone : value_->key;
}

std::string Node::path() const { return path_of(value_); }

const std::string& Node::file() const {
  return value_ == nullptr || value_->origin == nullptr ? document_->name : value_->origin->file;
}

std::size_t Node::line() const {
  if (value_ != nullptr && value_->origin != nullptr) return value_->origin->line;
  return document_->line_of(value_ == nullptr ? 0 : value_->offset);
}

void Node::reject(std::string_view cause) const {
  if (document_->error) return;
  const std::string where = path();
  if (value_ != nullptr && value_->origin != nullptr) {
    document_->error = Error{printable(std::format("{}:{}: {}: {}", file(), line(), where, cause))};
    return;
  }
  document_->reject(value_ == nullptr ? 0 : value_->offset,
                    std::format("{}{}{}", where, where.empty() ? "" : ": ", cause));
}

bool Node::holds(JsonType wanted) const {
  if (*this && type() != wanted) {
    reject(std::format("expected {}, found {}", kTypeNames.at(static_cast<std::size_t>(wanted)),
                       kTypeNames.at(static_cast<std::size_t>(type()))));
  }
  return type() == wanted;
}

Node Node::operator[](std::string_view key) const {
  if (!holds(JsonType::object)) return {document_, nullptr};
  const auto found = std::ranges::find(value_->children, key, &JsonValue::key);
  return {document_, found == value_->children.end() ? nullptr : *found};
}

Node Node::required(std::string_view key) const {
  const Node member = (*this)[key];
  if (!member) reject(std::format("\"{}\" is required", key));
  return member;
}

std::vector<Node> Node::items() const {
  std::vector<Node> nodes;
  if (!holds(JsonType::array)) return nodes;
  for (const JsonValue* child : value_->children) nodes.push_back({document_, child});
  return nodes;
}

std::vector<Node> Node::members() const {
  std::vector<Node> nodes;
  if (!holds(JsonType::object)) return nodes;
  for (const JsonValue* child : value_->children) nodes.push_back({document_, child});
  return nodes;
}

void Node::allow_keys(const Strings& keys) const {
  for (const Node& member : members()) {
    if (std::ranges::contains(keys, member.key())) continue;
    member.reject("unknown key \"" + member.key() + "\"" + suggestion(member.key(), keys));
    return;
  }
}

std::string Node::text(std::string_view fallback) const {
  return holds(JsonType::string) ? value_->scalar : std::string(fallback);
}

Strings Node::texts() const {
  Strings list;
  for (const Node& item : items()) {
    if (!item) item.reject("expected a string, found null");
    list.push_back(item.text());
  }
  return list;
}

std::string Node::scalar(std::string_view fallback) const {
  const bool spelt = type() == JsonType::number || type() == JsonType::boolean;
  return spelt ? value_->scalar : text(fallback);
}

bool Node::boolean(bool fallback) const {
  return holds(JsonType::boolean) ? value_->scalar == "true" : fallback;
}

std::uint64_t Node::natural(std::uint64_t fallback) const {
  if (!holds(JsonType::number)) return fallback;
  const auto number = parse_number<std::uint64_t>(value_->scalar);
  if (!number) reject("expected a whole number from 0 up, found " + value_->scalar);
  return number.value_or(fallback);
}

std::int64_t Node::integer(std::int64_t fallback) const {
  if (!holds(JsonType::number)) return fallback;
  const auto number = parse_number<std::int64_t>(value_->scalar);
  if (!number) reject("expected a whole number, found " + value_->scalar);
  return number.value_or(fallback);
}

double Node::real(double fallback) const {
  return holds(JsonType::number) ? std::strtod(value_->scalar.c_str(), nullptr) : fallback;
}

Result<Document> Document::parse(std::string text, std::string name) {
  ESC_LET(const auto state, DocumentState::of(std::move(text), std::move(name)));
  std::istringstream input(state->text);
  Builder builder(*state, *input.rdbuf());
  nlohmann::json::sax_parse(input, &builder, nlohmann::json::input_format_t::json,
                            /*strict=*/true, /*ignore_comments=*/true);
  if (state->error) return *state->error;
  return Document(state, &state->values.front());
}

Result<Document> Document::load(const Path& file, std::size_t limit) {
  ESC_LET(std::string text, read_file(file, limit));
  return parse(std::move(text), file.string());
}

Node Document::root() const { return {state_.get(), root_}; }

const std::string& Document::text() const { return state_->text; }

Status Document::status() const { return state_->error ? Status(*state_->error) : Status(); }

}  // namespace esc::sys
