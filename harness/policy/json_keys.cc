#include "harness/policy/json_keys.h"

#include <strings.h>

#include <algorithm>
#include <span>

namespace esc::policy {
namespace {

void check_member(const sys::Node& member, const Strings& known, Assertion& into) {
  const std::string& key = member.key();
  if (std::ranges::count(known, key) != 0) return;
  for (const std::string& other : known) {
    if (::strcasecmp(key.c_str(), other.c_str()) != 0) continue;
    return member.reject("not every runtime reads this spelling; write \"" + other + "\"");
  }
  if (!into.has_room_for_warnings()) return;
  const auto meant = sys::nearest(key, known);
  into.warn(member.line(), fmt::format("{} is unknown, and so is ignored{}", member.path(),
                                       meant ? "; did you mean \"" + *meant + "\"?" : ""));
}

void check(const sys::Node& node, std::span<const std::string> path, const Strings& known,
           Assertion& into) {
  if (node.type() == sys::JsonType::array) {
    for (const sys::Node& item : node.items()) check(item, path, known, into);
  } else if (!path.empty()) {
    if (node) check(node[path.front()], path.subspan(1), known, into);
  } else {
    for (const sys::Node& member : node.members()) check_member(member, known, into);
  }
}

}  // namespace

void warn_of_unknown_keys(const sys::Node& root, std::initializer_list<KnownKeys> sections,
                          Assertion& into) {
  for (const KnownKeys& section : sections) {
    check(root, sys::split(section.path, "/"), sys::split(section.keys), into);
  }
}

}  // namespace esc::policy
