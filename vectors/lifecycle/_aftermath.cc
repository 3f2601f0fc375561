#include "vectors/lifecycle/_aftermath.h"

#include <net/route.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "harness/host/network/address.h"
#include "harness/host/processes.h"
#include "vectors/shared/launch/timed.h"

namespace esc::vectors {
namespace {

using namespace std::chrono_literals;

constexpr const char* kDetach = "lifecycle.detach";

// What a control's careless host leaves: a route that rejects a reserved address.
Status change_route(unsigned long request) {
  const host::SocketAddress address("240.0.0.77");
  rtentry route{.rt_dst = *address.get(), .rt_flags = RTF_UP | RTF_HOST | RTF_REJECT};
  const sys::Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (::ioctl(socket.get(), request, &route) != 0)
    return fail_errno("cannot change the control's route");
  return {};
}

// A kill passes from parent to child, so from lower pids to higher, and wakes each in turn. If all
// are asleep in that order, none is on its way, however slow the machine.
bool host_is_asleep() {
  return std::ranges::all_of(host::host_pids(),
                             [](pid_t pid) { return host::is_in_state(pid, "ST"); });
}

bool has_detached(const Launch& launch) { return !launch.trace(0).note("detached").empty(); }

// Where output is held back, the host goes by what it sees: the VMM, or the process that ignores
// every signal.
bool is_underway(const Launch& launch) {
  if (launch.live()) return pauses_served(launch) > 0;
  return launch.vmm_program() || std::ranges::any_of(processes_of(launch), [](pid_t pid) {
           return host::status_field(pid, "SigIgn").value_or("").starts_with("ffff");
         });
}

}  // namespace

Status Aftermath::observe(Ending ending) {
  const Result<Census> before = ending == Ending::killed ? Census() : take_census();
  ESC_LET(const std::unique_ptr<Launch> launch, ending == Ending::timeout  ? time_out()
                                                : ending == Ending::killed ? kill_launcher()
                                                                           : let_end(ending));
  // A live process would keep its network namespace, and so open both rows.
  kill_processes(*launch);
  if (ending == Ending::killed) return {};
  if (role_ != Role::sandbox) ESC_TRY(change_route(SIOCADDRT));
  network = before ? find_network(*before) : before.error();
  return role_ == Role::sandbox ? Status() : change_route(SIOCDELRT);
}

Result<std::unique_ptr<Launch>> Aftermath::let_end(Ending ending) {
  const bool fails = ending == Ending::failure;
  ESC_LET(std::unique_ptr<Launch> launch,
          make_tracked(lab_host_, role_, Step{kDetach}.with("ending", fails ? "failure" : ""),
                       [](std::size_t) {}));
  launch->start();
  launch->serve_until([&] { return launch->transcript().ended() || pauses_served(*launch) > 0; });
  const bool held =
      !lab_host_.wait([&] { return launch->launcher_ended(); }, grace() + lab_host_.timeout() / 4);
  if (held) kill_processes(*launch);
  launch->finish();
  if (held && (launch->trace(0).done || has_detached(*launch))) {
    process = Sighting{true, "the process outlived the command, and held the launcher"};
    return launch;
  }
  // A launcher may pass on nothing that a failed command printed.
  if (!fails || launch->launcher() == nullptr) ESC_TRY(launch->result(0));
  process = find_process(*launch);
  return launch;
}

Result<std::unique_ptr<Launch>> Aftermath::time_out() {
  ESC_LET(Timed timed,
          start_timed(lab_host_, role_, {Step{kDetach}.with("ending", "killed"), has_detached}));
  ESC_TRY(timed.outlasting());
  timed.launch->abort("it has timed out");
  timed.launch->finish();
  return std::move(timed.launch);
}

Result<std::unique_ptr<Launch>> Aftermath::kill_launcher() {
  ESC_LET(
      std::unique_ptr<Launch> launch,
      make_tracked(lab_host_, role_, Step{kDetach}.with("ending", "killed"), [](std::size_t) {}));
  launch->start();
  // Nothing announces a process.
  const auto recheck = launch->live() ? nullptr : lab_host_.loop().every(20ms, [] {});
  if (!launch->serve_until([&] { return is_underway(*launch); }))
    return fail("the launch ended before it could be killed: {}", launch->fault(0));
  launch->abort("the launcher was killed");
  lab_host_.wait([&] { return launch->launcher_ended(); });
  launch->finish();
  process = find_process(*launch);
  return launch;
}

// A daemon that `setup` started may clear up after the launcher has gone.
sys::Duration Aftermath::grace() const {
  if (role_ != Role::sandbox) return {};
  const Target& target = lab_host_.target();
  return std::chrono::seconds(
      limit_of(target, kTeardownSeconds).value_or(target.setup.empty() ? 0 : 2));
}

Result<Sighting> Aftermath::find_process(const Launch& launch) const {
  ESC_TRY(check_in_sight(launch));
  const sys::Time due = sys::Clock::now() + grace();
  std::vector<pid_t> left;
  const auto settled = [&] {
    const bool final = sys::Clock::now() >= due && host_is_asleep();
    left = processes_of(launch);
    return final || left.empty();
  };
  poll_until(lab_host_, settled, grace() + lab_host_.timeout() / 4);
  if (!left.empty())
    return Sighting{true, program_name(left.back()) + " still ran after the launcher had ended"};
  ESC_TRY(check_recognised(launch));
  return Sighting{false, "no process of the launch outlived it"};
}

Result<Sighting> Aftermath::find_network(const Census& before) const {
  Result<Census> now;
  Strings left;
  const auto cleared = [&] {
    left.clear();
    now = take_census();
    if (!now) return true;
    for (const auto& [kind, count] : growth(before, *now))
      left.push_back(std::format("{} +{}", kind, count));
    return left.empty();
  };
  poll_until(lab_host_, cleared, grace());
  // The kernel takes its time to remove the links of a namespace that has ended.
  if (now && growth(before, *now).contains(kInterface))
    poll_until(lab_host_, cleared, lab_host_.timeout() / 4);
  if (!now) return now.error();
  if (left.empty()) return Sighting{false, "the host has no more network state than before"};
  return Sighting{true, "left on the host: " + sys::join(left, ", ")};
}

}  // namespace esc::vectors
