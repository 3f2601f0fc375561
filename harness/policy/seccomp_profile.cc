#include "harness/policy/seccomp_profile.h"

#include <linux/seccomp.h>
#include <strings.h>

#include <algorithm>
#include <set>

namespace esc::policy {
namespace {

enum class Action { kill, kill_thread, kill_process, trap, error, trace, allow, log, notify };
constexpr auto names(Action) {
  return sys::Names<9>{"SCMP_ACT_KILL",  "SCMP_ACT_KILL_THREAD", "SCMP_ACT_KILL_PROCESS",
                       "SCMP_ACT_TRAP",  "SCMP_ACT_ERRNO",       "SCMP_ACT_TRACE",
                       "SCMP_ACT_ALLOW", "SCMP_ACT_LOG",         "SCMP_ACT_NOTIFY"};
}
constexpr std::array<std::uint32_t, 9> kReturns{
    SECCOMP_RET_KILL_THREAD, SECCOMP_RET_KILL_THREAD, SECCOMP_RET_KILL_PROCESS,
    SECCOMP_RET_TRAP,        SECCOMP_RET_ERRNO,       SECCOMP_RET_TRACE,
    SECCOMP_RET_ALLOW,       SECCOMP_RET_LOG,         SECCOMP_RET_USER_NOTIF};

// Podman spells the errno by name too, and lets the name win.
std::uint32_t read_errno(const sys::Node& number, const sys::Node& name, Dialect dialect) {
  constexpr std::uint64_t kLargest = 4094;
  const std::string spelt = dialect == Dialect::containers ? name.text() : "";
  for (int code = 1; !spelt.empty() && code <= EHWPOISON; ++code) {
    const char* const known = ::strerrorname_np(code);
    if (spelt == std::to_string(code) || (known != nullptr && spelt == known)) return code;
  }
  if (!spelt.empty()) name.reject("unknown errno \"" + spelt + "\"");
  const std::uint64_t code = number.natural(EPERM);
  if (code > kLargest) number.reject(std::format("an errno is at most {}", kLargest));
  return std::min(code, kLargest);
}

std::uint32_t read_action(const sys::Node& name, const sys::Node& number, const sys::Node& spelt,
                          Dialect dialect) {
  const auto action = name.choice<Action>();
  const bool has_data = action == Action::error || action == Action::trace;
  return kReturns.at(static_cast<std::size_t>(action)) |
         (has_data ? read_errno(number, spelt, dialect) : 0);
}

Condition read_condition(const sys::Node& node) {
  Condition condition{.index = read_argument_index(node["index"]),
                      .comparison = node.required("op").choice<Comparison>(),
                      .value = node["value"].natural()};
  if (condition.comparison == Comparison::masked_eq) {
    condition.mask = condition.value;
    condition.value = node["valueTwo"].natural() & condition.mask;
  }
  return condition;
}

std::optional<std::pair<unsigned, unsigned>> kernel_version(std::string_view release) {
  const Strings parts = sys::split(release, ".-+");
  if (parts.size() < 2) return std::nullopt;
  const auto major = sys::parse_number<unsigned>(parts[0]);
  const auto minor = sys::parse_number<unsigned>(parts[1]);
  if (!major || !minor) return std::nullopt;
  return std::pair(*major, *minor);
}

// Whether the kernel is at least this version. Past the oldest long-term one, that is not known.
bool kernel_is_at_least(const sys::Node& version, bool if_unknown) {
  constexpr std::pair<unsigned, unsigned> kOldestKernel{5, 10};
  const auto wanted = kernel_version(version.text());
  if (!wanted) version.reject("expected a version such as \"4.8\"");
  return wanted <= kOldestKernel || if_unknown;
}

bool applies(const sys::Node& rule, const ProfileOptions& options) {
  if (options.dialect == Dialect::oci) return true;
  const auto held = [&](const std::string& name) {
    return std::ranges::count(options.capabilities, name);
  };
  const auto native = [&](const std::string& name) {
    return name == facts(options.arch).package_name;
  };
  const sys::Node includes = rule["includes"];
  const sys::Node excludes = rule["excludes"];
  if (options.dialect == Dialect::docker) {
    const auto action = rule["action"].choice<Action>();
    const bool lets_by = action == Action::allow || action == Action::log ||
                         action == Action::trace || action == Action::notify;
    const bool kept = lets_by != options.strict_kernel;
    if (includes["minKernel"] && !kernel_is_at_least(includes["minKernel"], kept)) return false;
    if (excludes["minKernel"] && kernel_is_at_least(excludes["minKernel"], !kept)) return false;
  }
  const Strings arches = includes["arches"].texts();
  return std::ranges::all_of(includes["caps"].texts(), held) &&
         (arches.empty() || std::ranges::any_of(arches, native)) &&
         std::ranges::none_of(excludes["caps"].texts(), held) &&
         std::ranges::none_of(excludes["arches"].texts(), native);
}

void add_rule(const sys::Node& node, std::size_t position, const ProfileOptions& options,
              std::vector<SeccompRule>& rules) {
  SeccompRule rule{.calls = node["names"].texts(),
                   .action = read_action(node.required("action"), node["errnoRet"], node["errno"],
                                         options.dialect),
                   .line = node.line(),
                   .position = position};
  const std::string name = node["name"].text();
  if (!name.empty() && options.dialect != Dialect::oci) rule.calls.push_back(name);
  std::vector<Condition> conditions;
  std::set<unsigned> indices;
  for (const sys::Node& argument : node["args"].items()) {
    if (options.cuts_conditions && conditions.size() == kConditionsOfCrun) break;
    conditions.push_back(read_condition(argument));
    indices.insert(conditions.back().index);
  }
  if (indices.size() == conditions.size()) {
    rule.conditions = std::move(conditions);
    rules.push_back(std::move(rule));
    return;
  }
  // libseccomp cannot compare one argument twice, so runc makes a rule of each condition.
  constexpr std::size_t kMostAlternatives = 64;
  if (conditions.size() > kMostAlternatives) {
    return node["args"].reject(std::format("more than {} conditions", kMostAlternatives));
  }
  for (const Condition& condition : conditions) {
    rule.conditions = {condition};
    rules.push_back(rule);
  }
}

void read_abis(const sys::Node& node, Dialect dialect, SeccompProfile& profile) {
  const sys::Node list = node["architectures"];
  Strings abis = list.texts();
  const std::string own = std::format("SCMP_ARCH_{}", facts(facts(profile.arch).abi).profile_name);
  profile.abi_line = list ? list.line() : profile.default_line;
  for (const sys::Node& entry : node["archMap"].items()) {
    if (dialect == Dialect::oci || entry["architecture"].text() != own) continue;
    abis = entry["subArchitectures"].texts();
    profile.abi_line = entry.line();
    break;
  }
  const auto has = [&](std::string_view wanted) {
    // crun takes a name in any case, with or without its prefix.
    return std::ranges::any_of(abis, [&](const std::string& abi) {
      constexpr std::string_view kPrefix = "SCMP_ARCH_";
      const std::string bare = abi.substr(abi.starts_with(kPrefix) ? kPrefix.size() : 0);
      return ::strcasecmp(bare.c_str(), std::string(wanted).c_str()) == 0;
    });
  };
  for (const wire::Abi abi : wire::other_abis(profile.arch)) {
    if (has(facts(abi).profile_name)) profile.other_abis.push_back(abi);
  }
}

}  // namespace

bool Condition::holds(const std::array<std::uint64_t, 6>& arguments) const {
  const std::uint64_t argument = arguments.at(index) & mask;
  switch (comparison) {
    case Comparison::ne:
      return argument != value;
    case Comparison::lt:
      return argument < value;
    case Comparison::le:
      return argument <= value;
    case Comparison::ge:
      return argument >= value;
    case Comparison::gt:
      return argument > value;
    default:
      return argument == value;
  }
}

unsigned read_argument_index(const sys::Node& node) {
  const std::uint64_t index = node.natural();
  if (index <= 5) return index;
  node.reject("a system call has arguments 0 to 5");
  return 0;
}

bool is_unconfined(const sys::Node& node) {
  return node["syscalls"].items().empty() && node["defaultAction"].text().empty();
}

Status check_loadable(const sys::Node& node, Dialect dialect) {
  if (dialect == Dialect::oci) return {};
  if (!node["architectures"].items().empty() && !node["archMap"].items().empty()) {
    return fail(R"(line {}: use either "architectures" or "archMap")", node["archMap"].line());
  }
  return {};
}

SeccompProfile read_seccomp_profile(const sys::Node& node, const ProfileOptions& options) {
  const std::vector<sys::Node> rules = node["syscalls"].items();
  if (is_unconfined(node)) {
    const std::size_t line = node.line();
    return {SECCOMP_RET_ALLOW, line, line, options.arch, wire::other_abis(options.arch)};
  }
  const sys::Node action = node.required("defaultAction");
  SeccompProfile profile{.default_action = read_action(action, node["defaultErrnoRet"],
                                                       node["defaultErrno"], options.dialect),
                         .default_line = action.line(),
                         .arch = options.arch};
  read_abis(node, options.dialect, profile);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (applies(rules[i], options)) add_rule(rules[i], i, options, profile.rules);
  }
  return profile;
}

}  // namespace esc::policy
