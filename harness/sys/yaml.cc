#include "harness/sys/yaml.h"

#include <yaml.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "harness/sys/document_tree.h"

namespace esc::sys {
namespace {

constexpr std::size_t kMostExpansion = 16 * kMiB;
constexpr std::string_view kStandardTag = "tag:yaml.org,2002:";

std::string_view view(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

std::optional<std::string> whole_number(std::string text) {
  std::erase(text, '_');
  const bool negative = text.starts_with('-');
  std::string_view digits = text;
  if (negative || text.starts_with('+')) digits.remove_prefix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  for (const auto& [prefix, its_base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (!digits.starts_with(prefix)) continue;
    base = its_base;
    digits.remove_prefix(2);
    break;
  }
  const auto number = parse_number<std::uint64_t>(digits, base);
  if (!number) return std::nullopt;
  return std::format("{}{}", negative && *number != 0 ? "-" : "", *number);
}

// Gives a scalar without quotes the type that its spelling implies.
void resolve(JsonValue& value) {
  std::string& text = value.scalar;
  if (text.empty() || text == "~" || text == "null" || text == "Null" || text == "NULL") {
    value.type = JsonType::null;
  } else if (text == "true" || text == "True" || text == "TRUE" || text == "false" ||
             text == "False" || text == "FALSE") {
    value.type = JsonType::boolean;
    text = text.size() == 4 ? "true" : "false";
  } else if (text.find_first_of("0123456789+-.") == 0) {
    const std::optional<std::string> whole = whole_number(text);
    char* end = nullptr;
    const bool real = text.find_first_not_of("0123456789+-.eE") == std::string::npos &&
                      (std::strtod(text.c_str(), &end), *end == '\0');
    if (whole || real) value.type = JsonType::number;
    if (whole) text = *whole;
  }
}

// Builds the trees from libyaml's events.
class Builder {
 public:
  Builder(DocumentState& document, LateMerge late_merge)
      : document_(document), late_merge_(late_merge) {}

  const std::vector<const JsonValue*>& roots() const { return roots_; }

  void reject(const yaml_mark_t& mark, std::string_view cause) {
    document_.reject(offset_of(mark), cause);
  }

  void take(const yaml_event_t& event) {
    mark_ = event.start_mark;
    if (event.type == YAML_DOCUMENT_START_EVENT) {
      anchors_.clear();
    } else if (event.type == YAML_SCALAR_EVENT) {
      scalar(event);
    } else if (event.type == YAML_ALIAS_EVENT) {
      alias(std::string(view(event.data.alias.anchor)));
    } else if (event.type == YAML_SEQUENCE_START_EVENT) {
      open(JsonType::array, event.data.sequence_start.anchor, event.data.sequence_start.tag);
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      open(JsonType::object, event.data.mapping_start.anchor, event.data.mapping_start.tag);
    } else if (event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT) {
      close();
    }
  }

 private:
  struct Open {
    JsonValue* value = nullptr;
    std::string anchor;
    std::unordered_set<std::string_view> keys;
    const JsonValue* key = nullptr;  // whose value comes next
    bool key_merges = false;
    const JsonValue* merged = nullptr;
  };

  // libyaml counts more characters as line ends than an editor does.
  std::size_t offset_of(const yaml_mark_t& mark) const {
    const auto& starts = document_.line_starts;
    return std::min(starts[std::min(mark.line, starts.size() - 1)] + mark.column,
                    document_.text.size());
  }

  JsonValue& make(JsonType type) {
    return document_.values.emplace_back(JsonValue{.type = type, .offset = offset_of(mark_)});
  }

  void check_tag(std::string_view tag) {
    if (tag.empty() || tag == "!") return;
    if (tag.starts_with(kStandardTag) &&
        has_word("str int float bool null seq map merge", tag.substr(kStandardTag.size()))) {
      return;
    }
    reject(mark_, std::format("the tag {} is not understood", tag));
  }

  bool wants_key() const {
    return !open_.empty() && open_.back().value->type == JsonType::object &&
           open_.back().key == nullptr;
  }

  void scalar(const yaml_event_t& event) {
    const auto& data = event.data.scalar;
    const std::string_view tag = view(data.tag);
    check_tag(tag);
    JsonValue& value = make(JsonType::string);
    value.scalar.assign(reinterpret_cast<const char*>(data.value), data.length);
    const bool typed =
        tag.empty() ? data.style == YAML_PLAIN_SCALAR_STYLE : tag != "!" && !tag.ends_with(":str");
    if (typed && !wants_key()) resolve(value);
    if (wants_key()) open_.back().key_merges = typed && value.scalar == "<<";
    if (data.anchor != nullptr) anchors_[std::string(view(data.anchor))] = &value;
    attach(value);
  }

  void alias(const std::string& name) {
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      return reject(mark_, std::format("no complete anchor &{} comes before this alias", name));
    }
    if (wants_key()) open_.back().key_merges = false;
    JsonValue& value = copy(*anchor->second, open_.size());
    value.offset = offset_of(mark_);
    attach(value);
  }

  bool fits(std::size_t depth) {
    if (depth < Document::kMaxDepth) return true;
    reject(mark_, std::format("nested deeper than {} levels", Document::kMaxDepth));
    return false;
  }

  JsonValue& copy(const JsonValue& original, std::size_t depth) {
    JsonValue& value = document_.values.emplace_back(JsonValue{.type = original.type,
                                                               .offset = original.offset,
                                                               .key = original.key,
                                                               .scalar = original.scalar});
    expansion_ += sizeof(value) + value.key.size() + value.scalar.size();
    if (expansion_ > kMostExpansion) {
      reject(mark_, std::format("aliases expand to more than {} MiB", kMostExpansion / kMiB));
    }
    for (const JsonValue* child : original.children) {
      if (document_.error || !fits(depth)) break;
      adopt(value, copy(*child, depth + 1));
    }
    return value;
  }

  static void adopt(JsonValue& parent, JsonValue& child) {
    child.parent = &parent;
    parent.children.push_back(&child);
  }

  void attach(JsonValue& value) {
    value.key.clear();
    if (open_.empty()) {
      if (value.type != JsonType::null) roots_.push_back(&value);
      return;
    }
    Open& parent = open_.back();
    if (parent.value->type == JsonType::array) return adopt(*parent.value, value);
    if (parent.key == nullptr) {
      parent.key = &value;
      if (value.type >= JsonType::array) {
        document_.reject(value.offset, "a list or a mapping stands where a key should");
      } else if (!parent.keys.insert(value.scalar).second) {
        document_.reject(value.offset, "the key \"" + value.scalar + "\" appears twice");
      }
      return;
    }
    value.key = parent.key->scalar;
    value.offset = std::exchange(parent.key, nullptr)->offset;
    if (parent.key_merges) {
      parent.merged = &value;
    } else {
      adopt(*parent.value, value);
    }
  }

  void open(JsonType type, const yaml_char_t* anchor, const yaml_char_t* tag) {
    check_tag(view(tag));
    if (fits(open_.size())) open_.push_back({&make(type), std::string(view(anchor))});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    if (closed.merged != nullptr) merge(closed);
    if (!closed.anchor.empty()) anchors_[closed.anchor] = closed.value;
    attach(*closed.value);
  }

  // Of several mappings, the first that has a key gives it.
  void merge(Open& into) {
    const JsonValue& merged = *into.merged;
    std::unordered_set<std::string_view> earlier;
    for (const JsonValue* own : into.value->children) {
      if (late_merge_ == LateMerge::is_an_error && own->offset < merged.offset)
        earlier.insert(own->key);
    }
    for (const JsonValue* source :
         merged.type == JsonType::array ? merged.children : std::vector{&merged}) {
      if (source->type != JsonType::object) {
        return document_.reject(merged.offset, "<< takes a mapping, or a list of them");
      }
      for (const JsonValue* member : source->children) {
        if (earlier.contains(member->key)) {
          document_.reject(merged.offset,
                           std::format("readers differ on whether this merge replaces \"{}\"; put "
                                       "<< first in its mapping",
                                       member->key));
        }
        if (document_.error) return;
        if (into.keys.insert(member->key).second)
          adopt(*into.value, copy(*member, open_.size() + 1));
      }
    }
  }

  DocumentState& document_;
  LateMerge late_merge_;
  yaml_mark_t mark_{};
  std::vector<Open> open_;
  std::unordered_map<std::string, const JsonValue*> anchors_;
  std::vector<const JsonValue*> roots_;
  std::size_t expansion_ = 0;
};

}  // namespace

Result<std::vector<Document>> parse_yaml(std::string text, std::string name, LateMerge late_merge) {
  ESC_LET(const auto state, DocumentState::of(std::move(text), std::move(name)));
  yaml_parser_t parser;
  if (::yaml_parser_initialize(&parser) == 0) return fail("{}: out of memory", state->name);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> guard(&parser,
                                                                       ::yaml_parser_delete);
  ::yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(state->text.data()),
                                 state->text.size());
  Builder builder(*state, late_merge);
  for (bool ended = false; !ended && !state->error;) {
    yaml_event_t event;
    if (::yaml_parser_parse(&parser, &event) != 0) {
      builder.take(event);
      ended = event.type == YAML_STREAM_END_EVENT;
      ::yaml_event_delete(&event);
    } else if (parser.error == YAML_READER_ERROR) {
      state->reject(parser.problem_offset, std::format("{}; save it as UTF-8", parser.problem));
    } else {
      builder.reject(parser.problem_mark,
                     std::format("{}{}{}", parser.problem == nullptr ? "no YAML" : parser.problem,
                                 parser.context == nullptr ? "" : " ",
                                 parser.context == nullptr ? "" : parser.context));
    }
  }
  if (state->error) return *state->error;
  std::vector<Document> documents;
  for (const JsonValue* root : builder.roots()) documents.emplace_back(state, root);
  return documents;
}

}  // namespace esc::sys
