#include "harness/policy/systemd_filters.h"

#include <linux/sched.h>
#include <linux/seccomp.h>
#include <sys/socket.h>

#include <algorithm>
#include <functional>
#include <set>

#include "harness/policy/seccomp_judge.h"

namespace esc::policy {
namespace {

constexpr std::uint32_t refusal(int code) { return SECCOMP_RET_ERRNO | code; }

// One filter, and the settings that ask for its rules.
struct Filter {
  SeccompProfile profile{.default_action = SECCOMP_RET_ALLOW};
  std::map<std::string, Origin, std::less<>> named;  // by call
  Origin otherwise;
  bool spares_i386 = false;
  std::set<std::string> architectures;  // by systemd's names; all, if there is none

  void add(const std::string& call, std::uint32_t action, const Origin& origin,
           std::vector<Condition> conditions = {}) {
    profile.rules.push_back({{call}, action, std::move(conditions)});
    named.emplace(call, origin);
  }
};
using MaybeFilter = std::optional<Filter>;

// A value that begins with "~" lists what is refused.
struct WordList {
  explicit WordList(const Assignment& assignment) : inverted(assignment.value.starts_with('~')) {
    const Assignment rest{assignment.value.substr(inverted ? 1 : 0)};
    // Of these settings, systemd removes quotes from one alone.
    words = assignment.origin.path.starts_with("RestrictAddressFamilies")
                ? rest.words()
                : sys::split(rest.value, " \t");
  }
  bool inverted;
  Strings words;
};

std::uint32_t action_for(const std::string& error) {
  if (error.empty() || error == "kill") return SECCOMP_RET_KILL_PROCESS;
  for (int code = 1; code <= EHWPOISON; ++code) {
    const char* const name = ::strerrorname_np(code);
    if (error == std::to_string(code) || (name != nullptr && error == name)) return refusal(code);
  }
  return refusal(EPERM);
}

// The first line says whether the list allows or refuses. A later line of the other sense takes
// names out of it.
MaybeFilter call_filter(const Unit& unit, const std::vector<wire::Call>& calls,
                        Container& container) {
  const std::vector<Assignment> lines = unit.list("SystemCallFilter");
  if (lines.empty()) return std::nullopt;
  const bool allows = !WordList(lines.front()).inverted;
  const std::uint32_t refused =
      action_for(unit.last("SystemCallErrorNumber").value_or(Assignment()).value);
  std::map<std::string, Cited<std::uint32_t>> actions;
  for (const std::string& name : allows ? expand_call_group("@default") : Strings()) {
    actions[name] = {SECCOMP_RET_ALLOW, lines.front().origin};
  }
  for (const Assignment& line : lines) {
    const WordList list(line);
    for (const std::string& word : std::set(list.words.begin(), list.words.end())) {
      const std::string name = word.substr(0, word.find(':'));
      const std::string error = word.substr(std::min(name.size() + 1, word.size()));
      Strings names = name.starts_with('@') ? expand_call_group(name) : Strings{name};
      if (name == "@known") {
        for (const wire::Call& call : calls) names.emplace_back(call.name());
      }
      if (names.empty())
        container.doubt(Reach::calls, line.origin, "the group " + name + " is unknown");
      // An errno that systemd cannot read makes it skip the word.
      const bool readable =
          error.empty() || error == "EPERM" || error == "1" || action_for(error) != refusal(EPERM);
      if ((list.inverted && !readable) || word.find_first_of("~\"',") != word.npos) {
        unit.warn_of_invalid(line, word);
        continue;
      }
      const std::uint32_t action =
          !list.inverted ? SECCOMP_RET_ALLOW : (error.empty() ? refused : action_for(error));
      for (const std::string& each : names) actions[each] = {action, line.origin};
    }
  }
  Filter filter{.otherwise = lines.front().origin};
  filter.profile.default_action = allows ? refused : SECCOMP_RET_ALLOW;
  for (const auto& [name, action] : actions) filter.add(name, action.value, action.origin);
  return filter;
}

void restrict_namespaces(const Unit& unit, Filter& filter) {
  const std::map<std::string, std::uint64_t> kinds{
      {"cgroup", CLONE_NEWCGROUP}, {"ipc", CLONE_NEWIPC}, {"net", CLONE_NEWNET},
      {"mnt", CLONE_NEWNS},        {"pid", CLONE_NEWPID}, {"user", CLONE_NEWUSER},
      {"uts", CLONE_NEWUTS}};
  std::optional<Cited<std::uint64_t>> allowed;
  for (const Assignment& line : unit.list("RestrictNamespaces")) {
    if (const std::optional<bool> all = parse_unit_boolean(line.value)) {
      allowed = {*all ? 0 : UINT64_MAX, line.origin};
      continue;
    }
    const WordList list(line);
    const auto is_kind = [&](const std::string& word) { return kinds.contains(word); };
    if (!std::ranges::all_of(list.words, is_kind) && list.inverted) {
      unit.warn_of_invalid(line, line.value);
      continue;
    }
    // Whether a line with an unknown word counts depends on the version, so it allows all.
    std::uint64_t flags = 0;
    for (const std::string& word : list.words) flags |= is_kind(word) ? kinds.at(word) : UINT64_MAX;
    const std::uint64_t before = allowed ? allowed->value : (list.inverted ? UINT64_MAX : 0);
    allowed = {list.inverted ? before & ~flags : before | flags, line.origin};
  }
  const auto is_allowed = [&](const auto& kind) { return (allowed->value & kind.second) != 0; };
  if (!allowed || std::ranges::all_of(kinds, is_allowed)) return;
  const auto& [flags, origin] = *allowed;
  filter.add("clone3", refusal(ENOSYS), origin);
  filter.add("setns", refusal(EPERM), origin,
             flags == 0 ? std::vector<Condition>() : std::vector<Condition>{{.index = 1}});
  for (const auto& [name, flag] : kinds) {
    if ((flags & flag) != 0) continue;
    filter.add("unshare", refusal(EPERM), origin, {{0, Comparison::masked_eq, flag, flag}});
    filter.add("clone", refusal(EPERM), origin, {{0, Comparison::masked_eq, flag, flag}});
    if (flags != 0)
      filter.add("setns", refusal(EPERM), origin, {{1, Comparison::masked_eq, flag, flag}});
  }
}

// systemd loads each of these by itself, but no two speak of one call.
MaybeFilter protections(const Unit& unit) {
  Filter filter{.otherwise = unit.lacks("filter for this call")};
  for (const auto& [key, calls] : {std::pair{"PrivateDevices", expand_call_group("@raw-io")},
                                   {"ProtectKernelModules", expand_call_group("@module")},
                                   {"ProtectClock", expand_call_group("@clock")},
                                   {"ProtectKernelLogs", Strings{"syslog"}}}) {
    const auto [on, origin] = unit.flag(key);
    for (const std::string& call : on ? calls : Strings()) filter.add(call, refusal(EPERM), origin);
  }
  restrict_namespaces(unit, filter);
  std::set<std::string>& abis = filter.architectures;
  for (const Assignment& line : unit.list("SystemCallArchitectures")) {
    std::ranges::copy(line.words(), std::inserter(abis, abis.end()));
    filter.otherwise = line.origin;
  }
  return abis.empty() && filter.named.empty() ? std::nullopt : MaybeFilter(filter);
}

MaybeFilter family_filter(const Unit& unit, const std::vector<wire::Call>& calls,
                          Container& container) {
  const std::map<std::string, std::uint64_t> numbers{
      {"AF_UNIX", AF_UNIX},     {"AF_LOCAL", AF_UNIX},    {"AF_FILE", AF_UNIX},
      {"AF_INET", AF_INET},     {"AF_INET6", AF_INET6},   {"AF_NETLINK", AF_NETLINK},
      {"AF_ROUTE", AF_NETLINK}, {"AF_PACKET", AF_PACKET}, {"AF_ALG", AF_ALG},
      {"AF_VSOCK", AF_VSOCK}};
  std::optional<Cited<bool>> allows;
  std::set<std::uint64_t> listed;
  bool lists_others = false;
  for (const Assignment& line : unit.list("RestrictAddressFamilies")) {
    if (line.value == "none") {
      allows = {true, line.origin};
      listed.clear();
      continue;
    }
    const WordList list(line);
    allows = {allows ? allows->value : !list.inverted, line.origin};
    for (std::string word : list.words) {
      std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
      if (!numbers.contains(word)) {
        lists_others = true;
      } else if (list.inverted != allows->value) {
        listed.insert(numbers.at(word));
      } else {
        listed.erase(numbers.at(word));
      }
    }
  }
  if (!allows) return std::nullopt;
  // No filter can read the arguments of socketcall, so systemd loads this one for no i386 call.
  Filter filter{.otherwise = allows->origin, .spares_i386 = true};
  std::set<std::uint64_t> tried;
  for (const wire::Call& call : calls) {
    if (call.name() == "socket") tried.insert(call.arguments[0]);
  }
  for (const std::uint64_t family : tried) {
    if (listed.contains(family) == allows->value) continue;
    // x32 compares 32 bits, so a rule for a wider value would refuse the narrow one too.
    if (family > UINT32_MAX) continue;
    filter.add("socket", refusal(EAFNOSUPPORT), allows->origin, {{.value = family}});
    const bool is_named =
        std::ranges::any_of(numbers, [&](const auto& each) { return each.second == family; });
    if (lists_others && !is_named)
      container.doubt(Reach::calls, allows->origin, "a family here is not modelled");
  }
  if (allows->value) {
    filter.add("socket", refusal(EAFNOSUPPORT), allows->origin, {{0, Comparison::gt, UINT8_MAX}});
  }
  return filter;
}

Result<std::vector<Ruling>> judge_filter(Filter filter, const std::vector<wire::Call>& calls,
                                         wire::Arch arch) {
  const auto is_named = [&](wire::Abi abi) {
    return filter.architectures.contains(std::string(facts(abi).systemd_name));
  };
  filter.profile.arch = arch;
  filter.profile.other_abis = wire::other_abis(arch);
  if (filter.architectures.contains("native") || is_named(facts(arch).abi))
    std::erase_if(filter.profile.other_abis, std::not_fn(is_named));
  // A rule for a call that every ABI has, without which libseccomp can build a wrong filter.
  const bool allows = filter.profile.default_action == SECCOMP_RET_ALLOW;
  if (allows && !filter.named.contains("vhangup"))
    filter.profile.rules.push_back({{"vhangup"}, refusal(EPERM)});
  std::erase_if(filter.profile.rules, [&](const SeccompRule& rule) {
    return rule.action == filter.profile.default_action;
  });
  ESC_LET(const SeccompProfile profile, narrow_profile(filter.profile, calls));
  ESC_LET(std::vector<Ruling> rulings, judge_calls(profile, calls, "", ""));
  const Place otherwise = place_of(filter.otherwise);
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const wire::Abi abi = calls[i].abi;
    const bool listed = profile.lists(abi);
    const auto named = filter.named.find(calls[i].name());
    rulings[i].source =
        listed && named != filter.named.end() ? place_of(named->second).text() : otherwise.text();
    if (abi == wire::Abi::i386 && filter.spares_i386) rulings[i] = otherwise.allows();
  }
  return rulings;
}

}  // namespace

Status read_unit_filters(const Unit& unit, wire::RequirementsList vectors, Container& container) {
  const std::vector<wire::Call> calls = wire::all_calls(vectors);
  std::vector<std::vector<MaybeRuling>> layers(calls.size());
  for (const MaybeFilter& filter : {call_filter(unit, calls, container), protections(unit),
                                    family_filter(unit, calls, container)}) {
    if (!filter) continue;
    const auto rulings = judge_filter(*filter, calls, vectors.arch);
    if (!rulings)
      return fail("{}:{}: {}", filter->otherwise.file, filter->otherwise.line,
                  rulings.error().message);
    for (std::size_t i = 0; i < calls.size(); ++i) layers[i].emplace_back((*rulings)[i]);
  }
  for (std::size_t i = 0; i < calls.size(); ++i)
    record(container.calls, call_key(calls[i]), in_series(layers[i]));
  return {};
}

}  // namespace esc::policy
