#include <linux/seccomp.h>

#include "harness/policy/bpf.h"
#include "harness/policy/firecracker.h"
#include "harness/policy/json_keys.h"
#include "harness/policy/seccomp_judge.h"

namespace esc::policy {
namespace {

enum class ThreadAction { allow, log, trap, kill_thread, kill_process };
constexpr auto names(ThreadAction) {
  return sys::Names<5>{"allow", "log", "trap", "kill_thread", "kill_process"};
}
constexpr std::array<std::uint32_t, 5> kThreadReturns{SECCOMP_RET_ALLOW, SECCOMP_RET_LOG,
                                                      SECCOMP_RET_TRAP, SECCOMP_RET_KILL_THREAD,
                                                      SECCOMP_RET_KILL_PROCESS};

// In the order of Comparison.
enum class Operator { ne, lt, le, eq, ge, gt };
constexpr auto names(Operator) { return sys::Names<6>{"ne", "lt", "le", "eq", "ge", "gt"}; }

enum class Width { dword, qword };
constexpr auto names(Width) { return sys::Names<2>{"dword", "qword"}; }

std::uint32_t read_thread_action(const sys::Node& node) {
  if (node.type() != sys::JsonType::object) {
    return kThreadReturns.at(static_cast<std::size_t>(node.choice<ThreadAction>()));
  }
  node.allow_keys({"errno", "trace"});
  if (node["trace"]) return SECCOMP_RET_TRACE | (node["trace"].natural() & SECCOMP_RET_DATA);
  return SECCOMP_RET_ERRNO | (node.required("errno").natural() & SECCOMP_RET_DATA);
}

Condition read_thread_condition(const sys::Node& node) {
  Condition condition{.index = read_argument_index(node.required("index")),
                      .comparison = Comparison::masked_eq,
                      .value = node.required("val").natural()};
  const sys::Node operation = node.required("op");
  const auto width = node.required("type").choice<Width>();
  if (operation.type() == sys::JsonType::object) {
    condition.mask = operation.required("masked_eq").natural();
  } else if (operation.choice<Operator>() == Operator::eq && width == Width::dword) {
    // Firecracker's compiler narrows no other comparison.
    condition.mask = UINT32_MAX;
  } else {
    condition.comparison = static_cast<Comparison>(operation.choice<Operator>());
  }
  condition.value &= condition.mask;
  return condition;
}

SeccompProfile read_thread(const sys::Node& thread, wire::Arch arch) {
  const sys::Node fallback = thread.required("default_action");
  SeccompProfile profile{.default_action = read_thread_action(fallback),
                         .default_line = fallback.line(),
                         .abi_line = thread.line(),
                         .arch = arch};
  const std::uint32_t action = read_thread_action(thread.required("filter_action"));
  for (const sys::Node& item : thread.required("filter").items()) {
    SeccompRule rule{.calls = {item.required("syscall").text()},
                     .action = action,
                     .line = item.line(),
                     .position = profile.rules.size()};
    for (const sys::Node& argument : item["args"].items()) {
      rule.conditions.push_back(read_thread_condition(argument));
    }
    profile.rules.push_back(std::move(rule));
  }
  return profile;
}

std::vector<wire::Call> exec_calls(wire::Arch arch) {
  const wire::Abi abi = facts(arch).abi;
  return {*wire::in_abi({"execve"}, abi), *wire::in_abi({"execveat"}, abi)};
}

// What a VMM has no use for: the routes of the vectors, and running another program.
std::vector<wire::Call> needless_calls(wire::RequirementsList vectors) {
  std::vector<wire::Call> calls = wire::all_routes(vectors);
  calls.append_range(exec_calls(vectors.arch));
  return calls;
}

Result<MaybeRuling> judge_thread(const sys::Node& thread, const SeccompProfile& profile,
                                 const std::vector<wire::Call>& calls, const Assertion& into) {
  ESC_LET(const SeccompProfile narrowed, narrow_profile(profile, calls));
  ESC_LET(std::vector<Ruling> rulings,
          judge_calls(narrowed, calls, into.file, thread.key() + ".filter"));
  const Place fallback = into.at(profile.default_line, thread.key() + ".default_action");
  std::vector<MaybeRuling> routes{rule_on(profile.default_action, fallback)};
  const bool allowlist = routes.front()->verdict == model::Verdict::blocked;
  if (!allowlist) routes.clear();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    Ruling& ruling = rulings[i];
    if (allowlist && ruling.verdict == model::Verdict::blocked) continue;
    if (ruling.verdict == model::Verdict::open) {
      ruling.caveat = std::format("the {} thread may call {}", thread.key(), calls[i].label);
      if (allowlist && calls[i].name() == "io_uring_setup") {
        routes.front()->caveat = ruling.caveat + ", as the Async block engine needs";
        continue;
      }
    }
    routes.emplace_back(ruling);
  }
  return in_parallel(routes);
}

}  // namespace

Status read_firecracker_filter(const sys::Node& root, Assertion& into) {
  const Strings threads{"vmm", "api", "vcpu"};
  root.allow_keys(threads);
  std::vector<MaybeRuling> needless;
  std::vector<MaybeRuling> programs;
  for (const std::string& name : threads) {
    const sys::Node thread = root.required(name);
    const SeccompProfile profile = read_thread(thread, into.vectors.arch);
    warn_of_misspelt_calls(profile, into);
    ESC_LET(needless.emplace_back(),
            judge_thread(thread, profile, needless_calls(into.vectors), into));
    ESC_LET(programs.emplace_back(),
            judge_thread(thread, profile, exec_calls(into.vectors.arch), into));
  }
  into.state(Feature::unfiltered_vmm, in_parallel(needless));
  into.state(Feature::vmm_exec, in_parallel(programs));
  for (const std::string& name : threads) {
    check_known_keys(root[name],
                     {{"", "default_action filter_action filter"},
                      {"filter", "syscall args"},
                      {"filter/args", "index type op val"}},
                     into);
  }
  return {};
}

}  // namespace esc::policy
