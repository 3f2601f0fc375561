#include "harness/advice/line_changes.h"

#include <algorithm>
#include <optional>

#include "harness/advice/filter.h"
#include "harness/target/placeholders.h"

namespace esc::advice {
namespace {

// A list, or a string of words between spaces.
Strings words_of(const Json& change, const char* key) {
  const Json value = change.value(key, Json(""));
  return value.is_string() ? sys::split(value.get<std::string>()) : value.get<Strings>();
}

// A launch, cut where the launcher's options begin and end.
struct Line {
  Strings wrappers;
  Strings program;  // up to its verb, if it has one
  Strings options;
  Strings rest;
  bool ordered =
      false;  // a later option overrides an earlier one, and `options` ends with the last

  Strings whole() const {
    Strings words;
    for (const Strings* part : {&wrappers, &program, &options, &rest})
      words.insert(words.end(), part->begin(), part->end());
    return words;
  }
};

std::optional<Line> cut(const Json& recipe, const Strings& launch) {
  const auto end = launch.end();
  const auto program = std::ranges::find_if(launch, [&](const std::string& word) {
    return matches_any(recipe.value("program", ""), Path(word).filename().string());
  });
  const auto verb =
      recipe.contains("verb") ? std::find(program, end, recipe.value("verb", "")) : program;
  if (verb == end) return std::nullopt;
  auto last = end;
  const Json values = recipe.value("values", Json());
  if (!values.is_null()) {
    for (last = verb + 1; last != end && last->starts_with("--") && *last != "--";) {
      const auto takes = std::ranges::find_if(
          values, [&](const Json& globs) { return matches_any(globs.get<std::string>(), *last); });
      const std::ptrdiff_t count =
          takes == values.end() ? 0 : std::distance(values.begin(), takes) + 1;
      last += std::min(1 + count, end - last);
    }
  }
  return Line{{launch.begin(), program},
              {program, verb + 1},
              {verb + 1, last},
              {last, end},
              !values.is_null()};
}

// How many words from `at` on are the option. "--name VALUE" also matches "--name=VALUE".
std::size_t match_length(const Strings& pattern, const Strings& words, std::size_t at) {
  if (pattern.size() == 2 && sys::glob_match(sys::join(pattern, "="), words[at])) return 1;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (at + i == words.size() || !sys::glob_match(pattern[i], words[at + i])) return 0;
  }
  return pattern.size();
}

// Removes the options that match, or only those that are `chosen`, and gives them.
std::vector<Strings> take(Strings& options, const Json& patterns, const Strings& chosen = {}) {
  std::vector<Strings> taken;
  for (const std::string pattern : patterns) {
    for (std::size_t at = 0; at < options.size();) {
      const auto first = options.begin() + static_cast<std::ptrdiff_t>(at);
      const auto last =
          first + static_cast<std::ptrdiff_t>(match_length(sys::split(pattern), options, at));
      if (first == last || (!chosen.empty() && Strings(first, last) != chosen)) {
        ++at;
        continue;
      }
      taken.emplace_back(first, last);
      options.erase(first, last);
    }
  }
  return taken;
}

bool holds(const Strings& words, const Strings& part) {
  return !std::ranges::search(words, part).empty();
}

// Bubblewrap fails on a mask whose path is missing, and kernels differ in what they have.
Strings masks_for(const Strings& paths) {
  Strings words;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (!sys::exists(path)) continue;
    const bool folder = std::filesystem::is_directory(path, ignored);
    for (const std::string& word : sys::split(folder ? "--tmpfs" : "--ro-bind /dev/null"))
      words.push_back(word);
    words.push_back(path);
  }
  return words;
}

Change edit(const Json& recipe, const Json& change, Variant variant, const Strings& chosen = {}) {
  Line line = cut(recipe, variant.launch).value_or(Line{});
  std::vector<Strings> removed = take(line.options, change.value("remove", Json()), chosen);
  Strings without = line.options;
  if ((change.contains("remove") && removed.empty()) ||
      !take(without, change.value("unless", Json())).empty())
    return {};
  Strings added =
      change.contains("hide") ? masks_for(words_of(change, "hide")) : words_of(change, "add");
  if (holds(line.options, added)) added.clear();
  if (!added.empty())
    std::ranges::copy(take(line.options, change.value("replaces", Json())),
                      std::back_inserter(removed));
  const bool last = line.ordered && !change.value("first", false);
  line.options.insert(last ? line.options.end() : line.options.begin(), added.begin(), added.end());
  Strings wrapper = words_of(change, "wrap");
  if (holds(line.wrappers, wrapper)) wrapper.clear();
  line.wrappers.insert(line.wrappers.end(), wrapper.begin(), wrapper.end());

  Strings said;
  for (const Strings& option : removed) {
    if (!holds(added, option)) said.push_back("remove " + sys::shell_quote(option));
  }
  if (!added.empty()) said.push_back("add " + sys::shell_quote(added));
  if (!wrapper.empty()) said.push_back("start it through " + sys::shell_quote(wrapper));
  variant.launch = line.whole();
  return {sys::join(said, "; "), change.value("breaks", ""), std::move(variant)};
}

// The profile that the line names; null if it names none.
Result<Json> own_profile(const Json& change, Strings options, const Path& folder) {
  const std::vector<Strings> named = take(options, change.value("replaces", Json()));
  if (named.empty()) return Json();
  const std::string& word = named.back().back();
  const std::string file = word.substr(word.find_first_of("=:", word.find("seccomp")) + 1);
  return sys::has_word("unconfined builtin", file) ? Json() : read_json(folder / file);
}

// One that a POSIX shell can open, and that the line does not use.
std::string free_descriptor(const Strings& launch) {
  char digit = '9';
  while (digit > '3' && std::ranges::contains(launch, std::string(1, digit))) --digit;
  return {digit};
}

Result<Change> add_filter(const Json& recipe, Json change, const Context& context, Variant variant,
                          const Measured& measured) {
  const bool compiled = change["filter"] == "bpf";
  const Line line = cut(recipe, variant.launch).value_or(Line{});
  ESC_LET(const Json own, own_profile(change, line.options, context.target.folder));
  ESC_LET(const Filter filter, compiled ? added_filter(context.denials, measured)
                                        : replacing_filter(context.denials, own, measured));
  if (filter.profile.is_null()) return Change{};
  Path file = context.output.place("seccomp.json");
  variant.files[file] = {filter.profile.dump(2) + "\n"};
  if (compiled) {
    file = context.output.place("seccomp.bpf");
    ESC_LET(variant.files[file].content, compile_filter(filter.profile));
  }
  const std::string descriptor = free_descriptor(variant.launch);
  for (const char* key : {"add", "wrap"}) {
    Strings words = words_of(change, key);
    for (std::string& word : words) {
      word = target::expand(word, {{"file", context.output.spell(file)}, {"fd", descriptor}});
    }
    change[key] = words;
  }
  change["breaks"] = filter.may_break;
  return edit(recipe, change, std::move(variant));
}

}  // namespace

std::vector<Candidate> line_candidates(const Json& recipe, const Context& context) {
  const std::optional<Line> line = cut(recipe, context.target.written_launch);
  if (!line) return {};
  std::vector<Candidate> candidates;
  for (const Json& change : recipe["changes"]) {
    if (!matches_any(change.value("program", "*"), Path(line->program.front()).filename().string()))
      continue;
    const auto add = [&](const Strings& chosen) {
      const auto make = [recipe, change, chosen, &context](
                            const Variant& variant, const Measured& measured) -> Result<Change> {
        if (change.contains("filter"))
          return add_filter(recipe, change, context, variant, measured);
        return edit(recipe, change, variant, chosen);
      };
      candidates.push_back({change.value("rows", "*"), make});
    };
    // Two options may open the same row, so after each alone come all that are left.
    if (Strings options = line->options; change.value("each", false))
      std::ranges::for_each(take(options, change["remove"]), add);
    add({});
  }
  return candidates;
}

}  // namespace esc::advice
