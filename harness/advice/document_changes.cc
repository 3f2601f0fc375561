#include "harness/advice/document_changes.h"

#include <algorithm>
#include <optional>
#include <span>

#include "harness/advice/filter.h"

namespace esc::advice {
namespace {

// Whether `value` has all of `pattern`: each member of an object, and each item of a list.
bool covers(const Json& value, const Json& pattern) {
  if (pattern.is_string() && value.is_string())
    return sys::glob_match(pattern.get<std::string>(), value.get<std::string>());
  if (!pattern.is_structured() || value.type() != pattern.type()) return value == pattern;
  for (const auto& [key, wanted] : pattern.items()) {
    const auto is_wanted = [&wanted = wanted](const Json& item) { return covers(item, wanted); };
    if (pattern.is_array() ? std::ranges::none_of(value, is_wanted)
                           : !is_wanted(value.value(key, Json())))
      return false;
  }
  return true;
}

std::string beneath(const std::string& path, const std::string& key) {
  return path.empty() ? key : path + "." + key;
}

struct Source {
  Path file;
  Json content;
  Json::json_pointer root =
      Json::json_pointer();  // the part that the recipe is about, such as a Deployment's Pod
  std::string path;          // the same, as the advice spells it
};

bool find_root(const Json& pattern, Source& source) {
  const Json& value = source.content[source.root];
  if (covers(value, pattern)) return true;
  if (!value.is_structured()) return false;
  const Json::json_pointer root = source.root;
  const std::string path = source.path;
  for (const auto& member : value.items()) {
    source.root = root / member.key();
    source.path =
        value.is_array() ? std::format("{}[{}]", path, member.key()) : beneath(path, member.key());
    if (find_root(pattern, source)) return true;
  }
  return false;
}

std::optional<Source> find_source(const Json& recipe, const model::Target& target) {
  for (const Path& named : target.files) {
    for (const Path& file : {named, named / recipe.value("name", "")}) {
      Source source{
          file, (recipe.value("yaml", false) ? read_manifest(file) : read_json(file)).value_or({})};
      if (find_root(recipe["document"], source)) return source;
    }
  }
  return std::nullopt;
}

using Visit = std::function<void(Json&, const std::string& path)>;

// "*" is every item of a list. A member that is missing is visited as null, and stays missing if
// it is left so.
void walk(Json& value, std::span<const std::string> keys, const std::string& path,
          const Visit& visit) {
  if (keys.empty()) return visit(value, path);
  const std::string& key = keys.front();
  if (key == "*" && value.is_array()) {
    for (std::size_t i = 0; i < value.size(); ++i)
      walk(value[i], keys.subspan(1), std::format("{}[{}]", path, i), visit);
  } else if (key != "*" && (value.is_object() || value.is_null())) {
    Json inner = value.contains(key) ? value[key] : Json();
    walk(inner, keys.subspan(1), beneath(path, key), visit);
    if (!inner.is_null()) value[key] = std::move(inner);
  }
}

// Adds to `said` what it changed.
void apply_edit(const Json& edit, Json& value, const std::string& path, Strings& said) {
  if (edit.contains("if") && !covers(value, edit["if"])) return;
  if (edit.contains("set")) {
    if (value == edit["set"]) return;
    value = edit["set"];
    return said.push_back(std::format("set {} to {}", path, value.dump()));
  }
  if (edit.contains("merge")) {
    const std::string old = value.dump();
    value.merge_patch(edit["merge"]);
    return said.push_back(std::format("change {} from {} to {}", path, old, value.dump()));
  }
  if (!value.is_array() && !value.is_null()) return;
  Json items = Json::array();
  Json removed = Json::array();
  const Json patterns = edit.value("remove", Json());
  for (const Json& item : value) {
    const auto matches = [&](const Json& pattern) { return covers(item, pattern); };
    (std::ranges::any_of(patterns, matches) ? removed : items).push_back(item);
  }
  Strings added;
  for (const Json& item : edit.value("add", Json())) {
    if (covers(items, Json::array({item}))) continue;
    items.push_back(item);
    added.push_back(item.dump());
  }
  for (const Json& item : removed)
    said.push_back(std::format("remove {} from {}", item.dump(), path));
  if (!added.empty()) said.push_back(std::format("add {} to {}", sys::join(added, ", "), path));
  if (!added.empty() || !removed.empty()) value = std::move(items);
}

// The launch names the copy where it named the original. Else the copy takes the original's place.
void put_copy(Variant& variant, const Path& copy, const Json& document, const Source& source,
              const Context& context) {
  const std::string spelled = context.output.spell(copy);
  for (std::string& word : variant.launch) {
    const std::size_t start = word.starts_with('-') ? word.find('=') + 1 : 0;
    if ((context.target.folder / word.substr(start)).lexically_normal() == source.file)
      word = word.substr(0, start).append(spelled);
  }
  const bool named = std::ranges::any_of(
      variant.launch, [&](const std::string& word) { return word.ends_with(spelled); });
  variant.files[copy] = {document.dump(2) + "\n", named ? Path() : source.file};
}

Result<Change> edit_document(const Json& change, const Source& source, const Context& context,
                             Variant variant, const Measured& measured) {
  const Path copy = context.output.place(source.file.filename());
  Json document =
      variant.files.contains(copy) ? Json::parse(variant.files[copy].content) : source.content;
  Json& root = document[source.root];
  Strings said;
  std::string may_break = change.value("breaks", "");
  for (const Json& each : change.value("edits", Json())) {
    walk(root, sys::split(each.value("at", ""), "."), source.path,
         [&](Json& value, const std::string& path) { apply_edit(each, value, path, said); });
  }
  if (change.contains("filter")) {
    const std::string inline_at = change["filter"].value("at", "");
    const auto at_profile = [&](const Visit& visit) {
      if (!inline_at.empty()) walk(root, sys::split(inline_at, "."), source.path, visit);
    };
    Json own;
    at_profile([&](const Json& value, const std::string&) { own = value; });
    ESC_LET(const Filter filter, replacing_filter(context.denials, own, measured));
    if (filter.profile.is_null()) return Change{};
    const Path file = context.output.place("seccomp.json");
    variant.files[file] = {filter.profile.dump(2) + "\n", change["filter"].value("file", "")};
    at_profile([&](Json& value, const std::string& path) {
      value = filter.profile;
      said.push_back(std::format("set {} to the profile in {}", path, context.output.spell(file)));
    });
    if (inline_at.empty())
      said.push_back(std::format("copy {} to {}", context.output.spell(file),
                                 variant.files[file].replaces.string()));
    may_break = filter.may_break;
  }
  put_copy(variant, copy, document, source, context);
  return Change{sys::join(said, "; "), may_break, std::move(variant)};
}

}  // namespace

std::vector<Candidate> document_candidates(const Json& recipe, const Context& context) {
  const std::optional<Source> source = find_source(recipe, context.target);
  if (!source) return {};
  std::vector<Candidate> candidates;
  for (const Json& change : recipe["changes"]) {
    const auto make = [change, source = *source, &context](const Variant& variant,
                                                           const Measured& measured) {
      return edit_document(change, source, context, variant, measured);
    };
    candidates.push_back({change.value("rows", "*"), make});
  }
  return candidates;
}

}  // namespace esc::advice
