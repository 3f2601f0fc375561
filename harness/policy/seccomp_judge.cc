#include "harness/policy/seccomp_judge.h"

#include <seccomp.h>

#include <algorithm>
#include <set>

#include "harness/policy/bpf.h"
#include "harness/policy/seccomp_compile.h"

namespace esc::policy {
namespace {

using Names = std::set<std::string_view>;

Names names_of(const std::vector<wire::Call>& calls) {
  Names names;
  for (const wire::Call& call : calls) names.insert(call.name());
  // On i386, libseccomp turns a rule for the first into one for the second as well.
  if (names.contains("socketcall")) names.insert("socket");
  return names;
}

bool matches(const SeccompRule& rule, const wire::Call& call) {
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  const bool multiplexed =
      call.name() == "socketcall" &&
      std::ranges::equal("socketcall(SYS_" + rule.calls.front() + ")", call.label, same_letter);
  if (!multiplexed && rule.calls.front() != call.name()) return false;
  return std::ranges::all_of(rule.conditions, [&](Condition condition) {
    if (!is_plain(call.abi)) condition.value &= UINT32_MAX;
    return (multiplexed && condition.index == 0) || condition.holds(call.arguments);
  });
}

// A rule that only lists values, none of which a judged call has.
bool is_bystander(const SeccompRule& rule, const std::vector<wire::Call>& calls) {
  const auto is_equality = [](const Condition& condition) {
    return condition.comparison == Comparison::eq;
  };
  return !rule.conditions.empty() && std::ranges::all_of(rule.conditions, is_equality) &&
         std::ranges::none_of(calls, [&](const wire::Call& call) { return matches(rule, call); });
}

// A call with an unconditional rule and a number in every ABI. libseccomp 2.5 puts the simplest
// rule first, and if that is for a call which the ABI lacks, the filter never loads the call's
// number. A profile with such an anchor is safe from that.
std::optional<std::string_view> find_anchor(const SeccompProfile& profile) {
  for (const SeccompRule& rule : profile.rules) {
    if (!rule.conditions.empty() || rule.action == profile.default_action) continue;
    for (const std::string& name : rule.calls) {
      const auto has_it = [&](wire::Abi abi) {
        return ::seccomp_syscall_resolve_name_arch(facts(abi).libseccomp_token, name.c_str()) >= 0;
      };
      if (has_it(facts(profile.arch).abi) &&
          std::ranges::all_of(wire::other_abis(profile.arch), has_it))
        return name;
    }
  }
  return std::nullopt;
}

Place cite_rule(const SeccompRule& rule, const std::string& file, std::string_view list) {
  return {file, rule.line, std::format("{}[{}]: {}", list, rule.position, rule.calls.front())};
}

// The compiled filter gave the action; this finds the words in the file that ask for it.
Place cite(const SeccompProfile& profile, const wire::Call& call, std::uint32_t action,
           const std::string& file, std::string_view list) {
  if (!profile.lists(call.abi)) {
    return {file, profile.abi_line,
            std::format("{} is not a listed architecture", facts(call.abi).name)};
  }
  const auto first = [&](const auto& fits) {
    const auto found = std::ranges::find_if(profile.rules, [&](const SeccompRule& rule) {
      return rule.action == action && fits(rule);
    });
    return found == profile.rules.end() ? nullptr : &*found;
  };
  const auto named = [&](const SeccompRule& rule) { return rule.calls.front() == call.name(); };
  const SeccompRule* rule =
      first([&](const SeccompRule& each) { return named(each) && each.conditions.empty(); });
  if (rule == nullptr) rule = first([&](const SeccompRule& each) { return matches(each, call); });
  if (rule == nullptr && action != profile.default_action) rule = first(named);
  if (rule == nullptr) {
    const bool lost = std::ranges::any_of(
        profile.rules, [&](const SeccompRule& each) { return named(each) && matches(each, call); });
    return {
        file, profile.default_line,
        lost ? "the default action: libseccomp loses a rule that matches" : "the default action"};
  }
  return cite_rule(*rule, file, list);
}

bool is_known(std::string_view name) {
  return ::seccomp_syscall_resolve_name(std::string(name).c_str()) != __NR_SCMP_ERROR;
}

// A runtime skips a rule for a call that its libseccomp does not know, and a later one applies it.
Ruling allow_for_skipped_rules(const SeccompProfile& profile, const wire::Call& call, Ruling ruling,
                               const std::string& file, std::string_view list) {
  if (is_known(call.name())) return ruling;
  for (const SeccompRule& rule : profile.rules) {
    if (!matches(rule, call)) continue;
    const Place place = cite_rule(rule, file, list);
    if (rule_on(rule.action, place).verdict == ruling.verdict) continue;
    return place.leaves(
        std::format("the rule holds only if the runtime's libseccomp knows {}", call.name()));
  }
  return ruling;
}

// Whether one letter added, dropped or changed, or two swapped, makes one word of the other.
bool one_slip_apart(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty() && left.front() == right.front()) {
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
  while (!left.empty() && !right.empty() && left.back() == right.back()) {
    left.remove_suffix(1);
    right.remove_suffix(1);
  }
  return std::max(left.size(), right.size()) == 1 ||
         (left.size() == 2 && std::ranges::equal(left, std::string{right.rbegin(), right.rend()}));
}

}  // namespace

// libseccomp's time grows with the square of the rules, but given an anchor it keeps each call's
// apart. So those of other calls, those that repeat and the tail of a long list of bystanders can
// go without changing an answer.
Result<SeccompProfile> narrow_profile(const SeccompProfile& whole,
                                      const std::vector<wire::Call>& calls) {
  constexpr std::size_t kMostRules = 1000;
  constexpr std::size_t kBystandersKept = 8;
  std::map<std::string_view, std::size_t> bystanders;
  Names wanted = names_of(calls);
  const std::optional<std::string_view> anchor = find_anchor(whole);
  if (anchor) wanted.insert(*anchor);
  SeccompProfile profile = whole;
  profile.rules.clear();
  std::set<std::tuple<std::string_view, std::uint32_t, std::vector<Condition>>> seen;
  for (const SeccompRule& rule : whole.rules) {
    for (const std::string& name : rule.calls) {
      if (anchor && !wanted.contains(name)) continue;
      if (!seen.emplace(name, rule.action, rule.conditions).second) continue;
      SeccompRule single{{name}, rule.action, rule.conditions, rule.line, rule.position};
      if (is_bystander(single, calls) && ++bystanders[name] > kBystandersKept) continue;
      profile.rules.push_back(std::move(single));
      if (profile.rules.size() > kMostRules) {
        return fail("line {}: more than {} different rules for the calls that decide vectors",
                    rule.line, kMostRules);
      }
    }
  }
  return profile;
}

Result<std::vector<Ruling>> judge_calls(const SeccompProfile& profile,
                                        const std::vector<wire::Call>& calls,
                                        const std::string& file, std::string_view list) {
  ESC_LET(const std::vector<sock_filter> program, compile_untrusted_profile(profile));
  std::vector<Ruling> rulings;
  for (const wire::Call& call : calls) {
    const std::uint32_t action = run_filter(program, call).action;
    const Ruling ruling = rule_on(action, cite(profile, call, action, file, list));
    rulings.push_back(allow_for_skipped_rules(profile, call, ruling, file, list));
  }
  return rulings;
}

void warn_of_misspelt_calls(const SeccompProfile& profile, Assertion& into) {
  const Names decisive = names_of(wire::all_calls(into.vectors));
  Names seen;
  for (const SeccompRule& rule : profile.rules) {
    for (const std::string& name : rule.calls) {
      if (!seen.insert(name).second || is_known(name) || decisive.contains(name)) continue;
      const auto meant = std::ranges::find_if(
          decisive, [&](std::string_view call) { return one_slip_apart(name, call); });
      // Any other name may be that of a call newer than libseccomp.
      const bool well_formed =
          name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.npos;
      if (meant == decisive.end() && well_formed) continue;
      into.warn(rule.line,
                std::format(
                    "\"{}\" is no system call, so its rule is skipped{}", name,
                    meant == decisive.end() ? "" : std::format("; did you mean \"{}\"?", *meant)));
    }
  }
}

Status read_bpf(Assertion& into) {
  const auto program = decode_filter(into.text);
  if (!program) return fail("binary, and no BPF filter: {}", program.error().message);
  for (const wire::Call& call : wire::all_calls(into.vectors)) {
    const FilterResult result = run_filter(*program, call);
    const Place place = into.at(result.instruction,
                                std::format("the instruction that returns {:#x}", result.action));
    into.facts[call_key(call)] = result.read_address
                                     ? place.leaves("the filter looks at the caller's address")
                                     : rule_on(result.action, place);
  }
  return {};
}

}  // namespace esc::policy
