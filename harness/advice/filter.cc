#include "harness/advice/filter.h"

#include <algorithm>
#include <cerrno>

#include "harness/policy/bpf.h"
#include "harness/policy/seccomp_compile.h"

namespace esc::advice {
namespace {

constexpr const char* kAllow = "SCMP_ACT_ALLOW";
constexpr const char* kRefuse = "SCMP_ACT_ERRNO";
// The exposure's item for the numbers that no kernel uses yet. An allowlist refuses them.
constexpr const char* kFutureCalls = "(future calls)";

enum class Origin { user, nothing, measurement };

bool allows(const Json& action) { return action == kAllow || action == "SCMP_ACT_LOG"; }

// Takes the calls out of the rules that allow them. Gives those rules, with only these calls.
std::vector<Json> take_allowed(Json& rules, std::string_view calls) {
  std::vector<Json> taken;
  Json left = Json::array();
  for (Json rule : rules) {
    if (rule.contains("name")) rule["names"].push_back(rule["name"]);
    rule.erase("name");
    Strings named;
    Strings others;
    for (const std::string name : rule["names"])
      (allows(rule["action"]) && sys::has_word(calls, name) ? named : others).push_back(name);
    rule["names"] = named;
    if (!named.empty()) taken.push_back(rule);
    rule["names"] = others;
    if (!others.empty()) left.push_back(rule);
  }
  rules = left;
  return taken;
}

// Rules that allow what `rule` does, but only where the argument meets one of `conditions`. A rule
// that already selects values of that argument stays as it is.
std::vector<Json> narrowed(const Json& rule, const Json& conditions) {
  const int index = conditions.front()["index"];
  Json others = Json::array();
  std::vector<Json> excluded;
  for (const Json& argument : rule.value("args", Json())) {
    if (argument.value("index", 0) != index) {
      others.push_back(argument);
    } else if (argument.value("op", "") == "SCMP_CMP_NE") {
      excluded.push_back(argument.value("value", Json(0)));
    } else {
      return {rule};
    }
  }
  std::vector<Json> rules;
  for (const Json& condition : conditions) {
    if (!excluded.empty() && condition["op"] != "SCMP_CMP_EQ") return {rule};
    if (std::ranges::contains(excluded, condition["value"])) continue;
    Json& made = rules.emplace_back(rule);
    made["args"] = others;
    made["args"].push_back(condition);
  }
  return rules;
}

void apply(const Json& denial, Json& profile) {
  if (!denial.contains("calls")) {
    profile.erase("archMap");
    profile["architectures"] = {std::format("SCMP_ARCH_{}", facts(wire::kAbi).profile_name)};
    return;
  }
  const std::string calls = denial["calls"];
  const bool denylist = allows(profile["defaultAction"]);
  Json& rules = profile["syscalls"];
  Json refusal{{"names", sys::split(calls)}, {"action", kRefuse}};
  if (!denial.contains("deny") && !denial.contains("allow")) {
    take_allowed(rules, calls);
    if (denial.contains("errnoRet")) refusal["errnoRet"] = denial["errnoRet"];
    // libseccomp takes no rule that says what the default does.
    const bool other_errno = denial.contains("errnoRet") &&
                             profile.value("defaultErrnoRet", Json()) != denial["errnoRet"];
    if (denylist || other_errno) profile["syscalls"].push_back(refusal);
  } else if (denylist) {
    for (const Json& condition : denial.value("deny", Json())) {
      refusal["args"] = Json::array({condition});
      rules.push_back(refusal);
    }
  } else if (denial.contains("allow")) {
    for (const Json& rule : take_allowed(rules, calls))
      std::ranges::copy(narrowed(rule, denial["allow"]), std::back_inserter(rules));
  }
}

Filter tighten(Json profile, Origin origin, const Json& denials, const Measured& measured) {
  bool needed = false;
  Strings breaks;
  for (const Json& denial : denials) {
    const bool open = measured.has_open(denial.value("rows", ""));
    // A new profile is for one ABI. A measurement shows which calls pass, but not with which
    // arguments, so it is narrowed where the engines' own profiles look at those.
    const bool implied = denial.contains("calls")
                             ? origin == Origin::measurement && denial.contains("allow")
                             : origin != Origin::user;
    if (!open && !implied) continue;
    needed = needed || open;
    apply(denial, profile);
    const std::string text = denial.value("breaks", "");
    if (!text.empty() && !std::ranges::contains(breaks, text)) breaks.push_back(text);
  }
  return needed ? Filter{profile, sys::join(breaks, "; ")} : Filter{};
}

}  // namespace

Filter added_filter(const Json& denials, const Measured& measured) {
  return tighten(
      {{"defaultAction", kAllow}, {"architectures", nullptr}, {"syscalls", Json::array()}},
      Origin::nothing, denials, measured);
}

Result<Filter> replacing_filter(const Json& denials, const Json& own, const Measured& measured) {
  if (own.contains("defaultAction")) return tighten(own, Origin::user, denials, measured);
  if (!measured.calls.unmeasured.empty()) {
    return fail("a seccomp profile needs the calls that pass today's filter: {}",
                measured.calls.unmeasured);
  }
  if (measured.calls.items.contains(kFutureCalls)) return added_filter(denials, measured);
  Strings names;
  std::ranges::copy_if(
      measured.calls.items, std::back_inserter(names),
      [](const std::string& item) { return item.find_first_of(" (") == item.npos; });
  const Json profile{{"defaultAction", kRefuse},
                     {"defaultErrnoRet", ENOSYS},
                     {"architectures", nullptr},
                     {"syscalls", Json::array({{{"names", names}, {"action", kAllow}}})}};
  return tighten(profile, Origin::measurement, denials, measured);
}

Result<std::string> compile_filter(const Json& profile) {
  ESC_LET(const sys::Document document, sys::Document::parse(profile.dump(), "the new profile"));
  ESC_LET(const auto program, policy::compile_oci_profile(document.root()));
  ESC_TRY(document.status());
  return std::string(policy::bytes_of(program));
}

}  // namespace esc::advice
