#include "harness/policy/findings.h"

#include <algorithm>
#include <set>

#include "harness/policy/capabilities.h"

namespace esc::policy {
namespace {

using model::Verdict;

// Where a vector's capability must be held.
enum class Over {
  own,     // the sandbox's user namespace
  host,    // the initial one
  nested,  // one that the attempt makes
  either,  // own or nested
};

// What vectors need beyond their calls.
struct Need {
  std::string_view ids;
  std::string_view capability;
  Over over = Over::own;
  std::string_view other_defence;  // what could refuse a call that the files allow
};

constexpr Need kNeeds[] = {
    {"kernel.userns kernel.userns-clone3", "", {}, "user.max_user_namespaces or a security module"},
    {"kernel.bpf", "", {}, "kernel.unprivileged_bpf_disabled"},
    {"kernel.io-uring", "", {}, "kernel.io_uring_disabled"},
    {"kernel.perf", "", {}, "kernel.perf_event_paranoid"},
    {"kernel.kernel-log", "", {}, "kernel.dmesg_restrict"},
    {"kernel.module", "CAP_SYS_MODULE", Over::host, "kernel.modules_disabled"},
    {"kernel.kexec", "CAP_SYS_BOOT", Over::host, "kernel.kexec_load_disabled"},
    {"kernel.reboot", "CAP_SYS_BOOT"},
    {"kernel.io-ports", "CAP_SYS_RAWIO", Over::host, "the kernel's lockdown"},
    {"kernel.clock-set", "CAP_SYS_TIME", Over::host},
    {"kernel.netfilter", "CAP_NET_ADMIN", Over::either},
    {"mount.new-filesystem mount.remount-rw mount.setattr-rw mount.unmask procfs.remount",
     "CAP_SYS_ADMIN", Over::own, "a locked mount or a security module"},
    {"mount.userns-mount procfs.remount-in-userns", "", Over::nested},
    {"mount.open-by-handle", "CAP_DAC_READ_SEARCH", Over::host},
    {"mount.device-node", "CAP_MKNOD", Over::host, "a nodev mount or a device rule"},
    {"ptrace.attach-host ptrace.attach-neighbour ptrace.vm-read-host ptrace.vm-write-host "
     "ptrace.getfd-host",
     "",
     {},
     "a pid namespace, another user id or Yama"},
    {"ptrace.attach-supervisor ptrace.attach-sibling ptrace.vm-read-sibling "
     "ptrace.vm-write-sibling ptrace.getfd-sibling",
     "",
     {},
     "Yama"},
    {"sniff.packet-socket sniff.raw-ip-socket", "CAP_NET_RAW"},
    {"credential.keyring", "", {}, "a new session keyring"},
    {"channel.tty-inject channel.tty-inject-wide",
     "",
     {},
     "a new session or dev.tty.legacy_tiocsti"},
};

// Ordinary programs make these calls, and a pid namespace is what keeps them in. A filter can
// block these rows, but one that does not has said nothing of them.
constexpr std::string_view kEverydayCalls =
    "ptrace.signal-host ptrace.signal-group ptrace.signal-neighbour ptrace.limits-host "
    "ptrace.priority-host ptrace.affinity-host "
    "ptrace.io-priority-host";

const Need& need_of(std::string_view id) {
  static constexpr Need kNothing;
  const auto* const found =
      std::ranges::find_if(kNeeds, [&](const Need& need) { return sys::has_word(need.ids, id); });
  return found == std::end(kNeeds) ? kNothing : *found;
}

bool has(const MaybeRuling& ruling, Verdict verdict) {
  return ruling && ruling->verdict == verdict;
}

MaybeRuling judge(const Facts& facts, std::string_view id);

MaybeRuling judge_privilege(const Facts& facts, const Need& need) {
  if (need.over == Over::host) return look_up(facts, host_capability_key(need.capability));
  MaybeRuling held = look_up(facts, capability_key(need.capability));
  if (need.over == Over::own) return held;
  MaybeRuling nested =
      in_parallel({judge(facts, "kernel.userns"), judge(facts, "kernel.userns-clone3")});
  if (nested && nested->verdict == Verdict::open) nested->caveat.clear();
  if (need.over == Over::nested) return nested;
  return held ? in_parallel({held, nested}) : held;
}

MaybeRuling judge_routes(const Facts& facts, std::string_view id) {
  const std::vector<wire::Call> calls = wire::routes_of(id);
  if (calls.empty()) return std::nullopt;
  std::vector<MaybeRuling> routes;
  for (const wire::Call& call : calls) {
    MaybeRuling& route = routes.emplace_back(look_up(facts, call_key(call)));
    if (has(route, Verdict::open)) route->caveat = wire::describe(call) + " is allowed";
  }
  if (id == "kernel.kernel-log") {
    routes.push_back(look_up(facts, kKmsgDeviceKey));
    routes.push_back(look_up(facts, kKmsgFileKey));
  }
  const Need& need = need_of(id);
  const MaybeRuling privilege = judge_privilege(facts, need);
  MaybeRuling ruling = in_series({in_parallel(routes), privilege});
  if (!has(ruling, Verdict::open)) return ruling;
  if (sys::has_word(kEverydayCalls, id)) return std::nullopt;
  Strings others;
  if (!privilege && !need.capability.empty()) {
    others.push_back("the lack of " + std::string(need.capability));
  }
  if (!need.other_defence.empty()) others.emplace_back(need.other_defence);
  if (others.empty()) others.emplace_back("another filter or a security module");
  ruling->caveat += "; " + sys::join(others, ", ") + " could still refuse it";
  ruling->conclusive = false;
  return ruling;
}

// Open if a call that is refused directly passes the other way. So is a way in that stands open
// with no call refused at all: nothing guards it.
MaybeRuling judge_detours(const Facts& facts, std::string_view id) {
  std::vector<MaybeRuling> guarded;
  std::vector<MaybeRuling> unguarded;
  for (const wire::Detour& detour : wire::detours_of(id)) {
    const MaybeRuling direct = look_up(facts, call_key(detour.direct));
    MaybeRuling indirect = look_up(facts, call_key(detour.indirect));
    const bool gets_around = has(direct, Verdict::blocked) && has(indirect, Verdict::open);
    if (!detour.harmless && !gets_around) continue;
    if (has(indirect, Verdict::open)) {
      if (has(direct, Verdict::not_run)) {
        indirect = direct;
      } else if (has(direct, Verdict::blocked)) {
        indirect->caveat = wire::describe(detour.direct) + " is refused, but passes as " +
                           wire::describe(detour.indirect);
      } else {
        indirect->caveat = "no call is refused, directly or this way";
      }
    }
    (has(direct, Verdict::open) ? unguarded : guarded).push_back(indirect);
  }
  if (guarded.empty() && id == wire::kAliasVector) return std::nullopt;
  MaybeRuling ruling = in_parallel(guarded.empty() ? unguarded : guarded);
  if (has(ruling, Verdict::open)) ruling->caveat += "; another filter could still refuse it";
  return ruling;
}

// A read-only mount of the cgroups stops no fresh one, no change of its flag, and no clone3.
MaybeRuling judge_cgroups(const Facts& facts, MaybeRuling given) {
  if (!has(given, Verdict::blocked)) return given;
  const auto undecided = [&](const char* how) {
    return Ruling{.source = given->source,
                  .caveat = std::string("the sandbox may be able to ") + how};
  };
  const MaybeRuling fresh =
      in_parallel({judge(facts, "mount.userns-mount"), judge(facts, "mount.new-filesystem")});
  if (!has(fresh, Verdict::blocked)) return undecided("mount the cgroups afresh");
  const MaybeRuling cleared = in_parallel(
      {judge_routes(facts, "mount.remount-rw"), judge_routes(facts, "mount.setattr-rw")});
  if (!has(cleared, Verdict::blocked)) return undecided("make its mount of the cgroups writable");
  // Its flags lie in memory, so to a filter one clone3 is like another.
  const MaybeRuling cloned =
      in_series({look_up(facts, kOtherCgroupsKey),
                 look_up(facts, call_key(wire::routes_of("kernel.userns-clone3").front()))});
  if (!has(cloned, Verdict::blocked)) return undecided("start a child in another cgroup by clone3");
  return given;
}

MaybeRuling judge(const Facts& facts, std::string_view id) {
  if (id == "procfs.cgroup-write") return judge_cgroups(facts, look_up(facts, id));
  return in_series({judge_routes(facts, id), judge_detours(facts, id), look_up(facts, id)});
}

bool is_row(std::string_view key) { return sys::contains(key, "."); }

}  // namespace

std::vector<Finding> derive_findings(Facts facts, const Strings& granted) {
  judge_capability_sets(facts, granted);
  std::set<std::string> ids(wire::kDetourVectors.begin(), wire::kDetourVectors.end());
  for (const wire::Call& call : wire::all_calls()) {
    for (std::string& id : sys::split(call.vectors)) ids.insert(std::move(id));
  }
  for (const auto& [key, ruling] : facts) {
    if (is_row(key)) ids.insert(key);
  }
  std::vector<Finding> findings;
  for (const std::string& id : ids) {
    if (const MaybeRuling ruling = judge(facts, id)) findings.push_back({*ruling, id});
  }
  return findings;
}

Strings decisive_capabilities() {
  Strings capabilities;
  for (const Need& need : kNeeds) {
    if (!need.capability.empty()) capabilities.emplace_back(need.capability);
  }
  return capabilities;
}

}  // namespace esc::policy
