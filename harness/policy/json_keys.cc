#include "harness/policy/json_keys.h"

#include <strings.h>

#include <algorithm>
#include <span>

#include "harness/policy/json_place.h"

namespace esc::policy {
namespace {

// JSON has no comments, so people write them as keys.
bool is_comment(std::string_view key) {
  return key.find_first_of("_$#/") == 0 || key.starts_with("x-") ||
         sys::has_word("comment comments description", key);
}

void check_member(const sys::Node& member, const Strings& known, MaybeRuling& first,
                  Assertion& into) {
  const std::string& key = member.key();
  if (std::ranges::contains(known, key) || is_comment(key)) return;
  for (const std::string& other : known) {
    if (::strcasecmp(key.c_str(), other.c_str()) != 0) continue;
    return member.reject("not every runtime reads this spelling; write \"" + other + "\"");
  }
  if (!first) first = place_of(member, into).leaves("this key is unknown, and could change it");
  if (!into.has_room_for_warnings()) return;
  const auto meant = sys::nearest(key, known);
  into.warn(member.line(), std::format("{} is unknown{}", member.path(),
                                       meant ? "; did you mean \"" + *meant + "\"?" : ""));
}

void check(const sys::Node& node, std::span<const std::string> path, const Strings& known,
           MaybeRuling& first, Assertion& into) {
  if (node.type() == sys::JsonType::array) {
    for (const sys::Node& item : node.items()) check(item, path, known, first, into);
  } else if (!path.empty()) {
    if (node) check(node[path.front()], path.subspan(1), known, first, into);
  } else {
    for (const sys::Node& member : node.members()) check_member(member, known, first, into);
  }
}

}  // namespace

MaybeRuling find_unknown_key(const sys::Node& object, std::string_view keys, Assertion& into) {
  MaybeRuling first;
  for (const sys::Node& member : object.members()) {
    if (!sys::has_word(keys, member.key())) check_member(member, sys::split(keys), first, into);
  }
  return first;
}

void check_known_keys(const sys::Node& root, std::initializer_list<KnownKeys> sections,
                      Assertion& into) {
  for (const KnownKeys& section : sections) {
    MaybeRuling first;
    check(root, sys::split(section.path, "/"), sys::split(section.keys), first, into);
    if (first) leave_undecided(section.reach, *first, into);
  }
}

}  // namespace esc::policy
