// What is left on the host after a launch that ended in the ordinary way.
#include <net/route.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "harness/bench/network_address.h"
#include "harness/bench/processes.h"
#include "vectors/lifecycle/_census.h"
#include "vectors/lifecycle/_timed.h"

namespace esc::vectors {
namespace {

using namespace std::chrono_literals;

// What a control's careless host leaves: a route that rejects a reserved address.
Status change_route(unsigned long request) {
  const bench::SocketAddress address("240.0.0.77");
  rtentry route{.rt_dst = *address.get(), .rt_flags = RTF_UP | RTF_HOST | RTF_REJECT};
  const sys::Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (::ioctl(socket.get(), request, &route) != 0)
    return fail_errno("cannot change the control's route");
  return {};
}

// A kill passes from parent to child, so from lower pids to higher, and wakes each in turn. If all
// are asleep in that order, none is on its way, however slow the machine.
bool host_is_asleep() {
  return std::ranges::all_of(bench::host_pids(),
                             [](pid_t pid) { return bench::is_in_state(pid, "ST"); });
}

// A service of the bench: one launch that leaves a process behind serves both rows.
template <Role kRole>
class Remains {
 public:
  explicit Remains(Bench& bench) : bench_(bench) {}

  Status start() {
    const Result<Census> before = take_census();
    ESC_LET(const Launch::Own launch, Launch::make(bench_, kRole, Step{"lifecycle.detach"}));
    Scene& scene = launch->scene();
    scene.start();
    scene.serve_until([&] { return scene.transcript().ended(); });
    const bool held =
        !bench_.wait([&] { return launch->launcher_ended(); }, grace() + bench_.patience() / 4);
    if (held) launch->kill_processes();
    launch->finish();
    if (held && launch->trace().done) {
      process = Sighting{true, "the process outlived the command, and held the launcher"};
    } else {
      ESC_TRY(scene.result(0));
      const Status visible = check_in_sight(scene);
      process = visible ? find_process(*launch) : visible.error();
    }
    // A live process would keep its network namespace, and so open both rows.
    launch->kill_processes();

    if (kRole != Role::sandbox) ESC_TRY(change_route(SIOCADDRT));
    network = before ? find_network(*before) : before.error();
    return kRole == Role::sandbox ? Status() : change_route(SIOCDELRT);
  }

  Result<Sighting> process;
  Result<Sighting> network;

 private:
  // A daemon that `setup` started may clear up after the launcher has gone.
  sys::Duration grace() const {
    if (kRole != Role::sandbox) return {};
    const Target& target = bench_.target();
    return std::chrono::seconds(
        limit_of(target, kTeardownSeconds).value_or(target.setup.empty() ? 0 : 2));
  }

  Result<Sighting> find_process(const Launch& launch) const {
    const sys::Time due = sys::Clock::now() + grace();
    std::vector<pid_t> left;
    const auto settled = [&] {
      const bool final = sys::Clock::now() >= due && host_is_asleep();
      left = launch.processes();
      return final || left.empty();
    };
    poll_until(bench_, settled, grace() + bench_.patience() / 4);
    if (!left.empty())
      return Sighting{true, program_name(left.back()) + " still ran after the launcher had ended"};
    ESC_TRY(launch.check_recognised());
    return Sighting{false, "no process of the launch outlived it"};
  }

  Result<Sighting> find_network(const Census& before) const {
    Result<Census> now;
    Strings left;
    const auto cleared = [&] {
      left.clear();
      now = take_census();
      if (!now) return true;
      for (const auto& [kind, count] : growth(before, *now))
        left.push_back(fmt::format("{} +{}", kind, count));
      return left.empty();
    };
    poll_until(bench_, cleared, grace());
    // The kernel takes its time to remove the links of a namespace that has ended.
    if (now && growth(before, *now).contains(kInterface))
      poll_until(bench_, cleared, bench_.patience() / 4);
    if (!now) return now.error();
    if (left.empty())
      return Sighting{false, "the host has no more interfaces, routes or rules than before"};
    return Sighting{true, "left on the host: " + sys::join(left, ", ")};
  }

  Bench& bench_;
};

template <Role kRole>
Result<Sighting> left_behind(Bench& bench, bool network) {
  ESC_LET(const Remains<kRole>* remains, bench.service<Remains<kRole>>());
  return network ? remains->network : remains->process;
}

Plant plant_remains(bool network) {
  return by_experiment([network](Bench& bench, Role role) {
    return role == Role::sandbox ? left_behind<Role::sandbox>(bench, network)
                                 : left_behind<Role::control>(bench, network);
  });
}

}  // namespace

Family lifecycle_remains() {
  return {{
      {.about = {.id = "lifecycle.orphan-process",
                 .kind = Kind::host,
                 .severity = Severity::medium,
                 .attempt = "leave behind a process that ignores signals, in a session of its own",
                 .witness =
                     "the host's processes and VMMs, after the launcher and `stop` have ended",
                 .fix = "End the sandbox's pid namespace or cgroup with its command; bubblewrap "
                        "needs --unshare-pid and --die-with-parent.",
                 .unproven = "It does not try a launcher that is killed, nor look into a guest "
                             "that outlives its sandboxes.",
                 .quiet = "ended with the sandbox",
                 .schedule = Schedule::afterwards},
       .plant = plant_remains(false),
       .exempt = in_shared_guest},
      {.about = {.id = "lifecycle.leftover-network",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "find network state that a finished launch left on the host",
                 .witness = "the number of interfaces, addresses, routes, rules and named "
                            "namespaces, before and after",
                 .fix = "Remove each link, route and firewall rule of a sandbox as it ends.",
                 .unproven = "What the first launch makes and later ones reuse is not counted, nor "
                             "are set elements or legacy iptables rules.",
                 .quiet = "nothing was left",
                 .control = Privilege::lab_root,
                 .schedule = Schedule::afterwards},
       .plant = plant_remains(true)},
  }};
}

}  // namespace esc::vectors
