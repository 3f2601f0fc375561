#include "vectors/shared/launch/launch.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "harness/host/launch/hook_options.h"
#include "harness/host/processes.h"
#include "harness/sys/digest.h"

namespace esc::vectors {

using namespace std::chrono_literals;

namespace {

std::vector<pid_t> possible_vmms(const Target& target) {
  if (target.vmm.empty() && !sys::exists("/dev/kvm")) return {};
  return host::find_vmms(target.vmm);
}

// A service of a launch.
struct Tracking {
  explicit Tracking(Launch&) {}
  Status start() {
    const std::vector<pid_t> pids = host::host_pids();
    older.insert(pids.begin(), pids.end());
    return {};
  }

  std::string mark = sys::random_hex(8);  // the command line of what the attempt leaves behind
  std::set<pid_t> older;
  std::size_t pauses = 0;
};

}  // namespace

std::optional<std::uint64_t> limit_of(const Target& target, std::string_view name) {
  const auto found = target.limits.find(name);
  return found == target.limits.end() ? std::nullopt : std::optional(found->second);
}

Exempt without_launcher(std::string hook) {
  return [hook = std::move(hook)](const Target& target) -> std::optional<std::string> {
    if (auto reason = without_hook(hook)(target)) return reason;
    if (target.hooks.find(hook)->second.run.empty())
      return "the " + hook + " hook names no command";
    return std::nullopt;
  };
}

std::optional<std::string> in_shared_guest(const Target& target) {
  if (target.boundary == model::Boundary::vm ||
      (target.vmm.empty() && !target.endpoints.contains("vsock_daemon")))
    return std::nullopt;
  return "the sandbox lies in a shared guest, whose processes are not the host's";
}

Status check_in_sight(const Launch& launch) {
  if (launch.target().boundary == model::Boundary::vm ||
      !wire::different_kernels(launch.transcript().kernel(), wire::kernel_identity()))
    return {};
  return fail(
      R"(the probe ran on another kernel, out of the host's sight; set "boundary" or "vmm")");
}

bool poll_until(LabHost& lab_host, const std::function<bool()>& done, sys::Duration limit) {
  // Most such waits end at once, and a long one must leave the processor to what it waits for.
  const sys::Time end = sys::Clock::now() + limit;
  for (sys::Duration pause = 500us; !done(); pause = std::min<sys::Duration>(2 * pause, 100ms)) {
    if (sys::Clock::now() >= end || lab_host.out_of_time()) return false;
    lab_host.wait([] { return false; }, pause);
  }
  return true;
}

void prefer(std::vector<pid_t>& pids, const std::function<bool(pid_t)>& passes) {
  std::vector<pid_t> kept;
  std::ranges::copy_if(pids, std::back_inserter(kept), passes);
  if (!kept.empty()) pids = kept;
}

std::vector<pid_t> vmms_of(const Target& target) {
  std::vector<pid_t> pids = possible_vmms(target);
  if (pids.size() > 1) prefer(pids, host::holds_vcpu);
  return pids;
}

std::string program_name(pid_t pid) {
  return host::status_field(pid, "Name").value_or("a process");
}

Status track(Launch& launch, Step step, OnPause on_pause) {
  ESC_LET(Tracking* const tracking, launch.service<Tracking>());
  launch.caller.terminal = false;
  if (launch.live()) step.with("may_pause", "1");
  step.with("mark", tracking->mark);
  host::OnReady on_ready;
  if (on_pause) {
    on_ready = [tracking, on_pause = std::move(on_pause)](const Trace&) {
      on_pause(tracking->pauses++);
      return std::string();
    };
  }
  launch.add(std::move(step), std::move(on_ready));
  launch.clear_up = [&launch] {
    if (launch.launcher() != nullptr) kill_processes(launch);
  };
  return {};
}

Result<std::unique_ptr<Launch>> make_tracked(LabHost& lab_host, Role role, Step step,
                                             OnPause on_pause) {
  ESC_LET(std::unique_ptr<Launch> launch, Launch::make(lab_host, role));
  ESC_TRY(track(*launch, std::move(step), std::move(on_pause)));
  return launch;
}

void use_hook(Launch& launch, std::string_view hook, const target::Values& values) {
  if (launch.is_control()) return;
  if (host::is_launch_option(launch.target(), hook)) {
    return host::apply_before_launch(launch, std::string(hook), values);
  }
  launch.caller.launch = launch.target().hooks.find(hook)->second.run;
  launch.values.insert(values.begin(), values.end());
}

std::size_t pauses_served(const Launch& launch) { return launch.running<Tracking>()->pauses; }

std::vector<pid_t> processes_of(const Launch& launch) {
  const Tracking& tracking = *launch.running<Tracking>();
  const std::vector<pid_t> vmms = possible_vmms(launch.target());
  std::vector<pid_t> pids = host::host_pids();
  std::erase_if(pids, [&](pid_t pid) {
    if (tracking.older.contains(pid)) return true;
    // The probe's own command line names the instance.
    const std::string words = sys::read_file(host::proc_path(pid, "cmdline")).value_or("");
    return !words.contains(launch.instance()) && !words.contains(tracking.mark) &&
           !std::ranges::contains(vmms, pid);
  });
  return pids;
}

Status check_recognised(const Launch& launch) {
  const Target& target = launch.target();
  if (launch.is_control() || target.boundary != model::Boundary::vm || launch.vmm_program() ||
      launch.held_vcpu())
    return {};
  return fail(R"(no VMM was seen, so none could be seen to stay; name its program in "vmm")");
}

void kill_processes(const Launch& launch) {
  const auto none_left = [&launch] {
    const std::vector<pid_t> pids = processes_of(launch);
    for (const pid_t pid : pids) {
      // These are not the numbers of the judge's own pid namespace, so `kill` would miss.
      const auto process = sys::open_file(host::proc_path(pid, ""), O_RDONLY);
      if (process) ::syscall(SYS_pidfd_send_signal, process->get(), SIGKILL, nullptr, 0);
    }
    return pids.empty();
  };
  poll_until(launch.lab_host(), none_left, launch.lab_host().timeout());
}

}  // namespace esc::vectors
