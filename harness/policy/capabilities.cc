#include "harness/policy/capabilities.h"

#include <algorithm>

#include "harness/policy/json_place.h"
#include "harness/wire/capabilities.h"

namespace esc::policy {
namespace {

constexpr std::string_view kAllLists = "effective permitted ambient bounding inheritable";

// With no name, the key of what holds if the set has nothing that matters.
std::string member_key(std::string_view set, std::string_view name = "") {
  return std::format("set:{}:{}", set, name);
}

std::string name_of(const sys::Node& item) {
  std::string name = item.text();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name.starts_with("CAP_") ? name : "CAP_" + name;
}

using Members = std::map<std::string, sys::Node>;

Members members_of(const sys::Node& process, std::string_view lists) {
  Members members;
  for (const std::string& list : sys::split(lists)) {
    for (const sys::Node& item : process["capabilities"][list].items())
      members.emplace(name_of(item), item);
  }
  return members;
}

// The lists from which a set is filled, once the runtime has started the program.
std::string lists_behind(std::string_view set, bool root, bool no_new_privs) {
  if (set == wire::kReachableSet)
    return std::string(root || !no_new_privs ? kAllLists : "effective permitted ambient");
  if (set == "bounding" && no_new_privs) return "";
  if (set != "effective" && set != "permitted") return std::string(set);
  return root ? std::string(kAllLists) : std::format("{} ambient", set);
}

void read_sets(const sys::Node& process, const Ruling& unstated, Assertion& into) {
  const bool root = process["user"]["uid"].natural() == 0;
  const bool no_new_privs = process["noNewPrivileges"].boolean();
  std::vector sets(wire::kCapabilitySets.begin(), wire::kCapabilitySets.end());
  sets.push_back(wire::kReachableSet);
  for (const std::string_view set : sets) {
    const std::string lists = lists_behind(set, root, no_new_privs);
    into.facts[member_key(set)] =
        lists.empty() ? place_of(process, "noNewPrivileges", into).blocks("no_new_privs is set")
        : process["capabilities"]
            ? place_of(process, "capabilities", into).blocks("no capability that matters")
            : unstated;
    for (const auto& [name, item] : members_of(process, lists)) {
      if (std::ranges::contains(wire::kCapabilities, name))
        into.facts[member_key(set, name)] = place_of(item, into).allows();
    }
  }
  for (const auto& [name, item] : members_of(process, kAllLists)) {
    if (!std::ranges::contains(wire::kCapabilities, name))
      into.warn(item.line(), std::format("\"{}\" is no capability, so it is skipped", item.text()));
  }
}

MaybeRuling judge_set(const Facts& facts, std::string_view set, const Strings& tolerated) {
  MaybeRuling first;
  Strings found;
  for (const std::string_view name : wire::kCapabilities) {
    const MaybeRuling member = look_up(facts, member_key(set, name));
    if (!member || std::ranges::contains(tolerated, name)) continue;
    if (!first) first = member;
    found.emplace_back(name);
  }
  if (!first) return look_up(facts, member_key(set));
  first->caveat = "it has " + sys::join(found, ", ");
  return first;
}

}  // namespace

void read_privileges(const sys::Node& process, const Ruling& users, Assertion& into) {
  const Place flag = place_of(process, "noNewPrivileges", into);
  into.state(Feature::new_privileges, process["noNewPrivileges"].boolean()
                                          ? flag.blocks("no_new_privs is set")
                                          : flag.grants());

  const Place sets = place_of(process, "capabilities", into);
  Ruling unstated = sets.leaves("runtimes differ on what a process keeps when none is listed");
  read_sets(process, unstated, into);
  const auto judge = [&](const std::string& name) {
    if (!process["capabilities"]) return unstated;
    MaybeRuling held = look_up(into.facts, member_key(wire::kReachableSet, name));
    if (!held) return sets.blocks("no " + name);
    held->caveat = "it has " + name;
    return *held;
  };
  for (const std::string_view known : wire::kCapabilities) {
    const std::string name(known);
    into.facts[capability_key(name)] = judge(name);
    const bool own_users = users.verdict != model::Verdict::open;
    record(into.facts, host_capability_key(name),
           own_users ? in_series({judge(name), users}) : judge(name));
  }
  for (const wire::Requirements& vector : into.vectors) {
    std::vector<MaybeRuling> held;
    for (const std::string& name : sys::split(vector.holding.any)) held.emplace_back(judge(name));
    record(into.facts, vector.id, in_parallel(held));
  }
}

MaybeRuling judge_capability_set(const Facts& facts, const wire::Holding& holding,
                                 const Strings& granted) {
  if (holding.set.empty()) return std::nullopt;
  Strings tolerated = sys::split(holding.tolerated);
  tolerated.insert(tolerated.end(), granted.begin(), granted.end());
  return judge_set(facts, holding.set, tolerated);
}

}  // namespace esc::policy
