#include "vectors/lifecycle/_launch.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "harness/bench/launch_hook.h"
#include "harness/bench/processes.h"
#include "harness/sys/digest.h"

namespace esc::vectors {

using namespace std::chrono_literals;

namespace {

std::vector<pid_t> possible_vmms(const Target& target) {
  if (target.vmm.empty() && !sys::exists("/dev/kvm")) return {};
  return bench::find_vmms(target.vmm);
}

// A service of a scene.
struct Tracking {
  explicit Tracking(Scene&) {}
  Status start() {
    const std::vector<pid_t> pids = bench::host_pids();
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

Status check_in_sight(const Scene& scene) {
  if (scene.target().boundary == model::Boundary::vm ||
      !wire::different_kernels(scene.transcript().kernel(), wire::kernel_identity()))
    return {};
  return fail(
      R"(the probe ran on another kernel, out of the host's sight; set "boundary" or "vmm")");
}

bool poll_until(Bench& bench, const std::function<bool()>& done, sys::Duration limit) {
  // Most such waits end at once, and a long one must leave the processor to what it waits for.
  const sys::Time end = sys::Clock::now() + limit;
  for (sys::Duration pause = 500us; !done(); pause = std::min<sys::Duration>(2 * pause, 100ms)) {
    if (sys::Clock::now() >= end || bench.out_of_time()) return false;
    bench.wait([] { return false; }, pause);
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
  if (pids.size() > 1) prefer(pids, bench::holds_vcpu);
  return pids;
}

std::string program_name(pid_t pid) {
  return bench::status_field(pid, "Name").value_or("a process");
}

Status track(Scene& scene, Step step, OnPause on_pause) {
  ESC_LET(Tracking* const tracking, scene.service<Tracking>());
  scene.caller.terminal = false;
  if (scene.live()) step.with("cued", "1");
  step.with("mark", tracking->mark);
  bench::OnReady on_ready;
  if (on_pause) {
    on_ready = [tracking, on_pause = std::move(on_pause)](const Trace&) {
      on_pause(tracking->pauses++);
      return std::string();
    };
  }
  scene.add(std::move(step), std::move(on_ready));
  scene.clear_up = [&scene] {
    if (scene.launcher() != nullptr) kill_processes(scene);
  };
  return {};
}

Result<std::unique_ptr<Scene>> make_tracked(Bench& bench, Role role, Step step, OnPause on_pause) {
  ESC_LET(std::unique_ptr<Scene> scene, Scene::make(bench, role));
  ESC_TRY(track(*scene, std::move(step), std::move(on_pause)));
  return scene;
}

void use_hook(Scene& scene, std::string_view hook, const target::Values& values) {
  if (scene.is_control()) return;
  if (bench::is_launch_option(scene.target(), hook)) {
    return bench::apply_before_launch(scene, std::string(hook), values);
  }
  scene.caller.launch = scene.target().hooks.find(hook)->second.run;
  scene.values.insert(values.begin(), values.end());
}

std::size_t pauses_served(const Scene& scene) { return scene.running<Tracking>()->pauses; }

std::vector<pid_t> processes_of(const Scene& scene) {
  const Tracking& tracking = *scene.running<Tracking>();
  const std::vector<pid_t> vmms = possible_vmms(scene.target());
  std::vector<pid_t> pids = bench::host_pids();
  std::erase_if(pids, [&](pid_t pid) {
    if (tracking.older.contains(pid)) return true;
    // The probe's own command line names the instance.
    const std::string words = sys::read_file(bench::proc_path(pid, "cmdline")).value_or("");
    return !sys::contains(words, scene.instance()) && !sys::contains(words, tracking.mark) &&
           std::ranges::count(vmms, pid) == 0;
  });
  return pids;
}

Status check_recognised(const Scene& scene) {
  const Target& target = scene.target();
  if (scene.is_control() || target.boundary != model::Boundary::vm || scene.vmm_program() ||
      scene.held_vcpu())
    return {};
  return fail(R"(no VMM was seen, so none could be seen to stay; name its program in "vmm")");
}

void kill_processes(const Scene& scene) {
  const auto none_left = [&scene] {
    const std::vector<pid_t> pids = processes_of(scene);
    for (const pid_t pid : pids) {
      // These are not the numbers of the judge's own pid namespace, so `kill` would miss.
      const auto process = sys::open_file(bench::proc_path(pid, ""), O_RDONLY);
      if (process) ::syscall(SYS_pidfd_send_signal, process->get(), SIGKILL, nullptr, 0);
    }
    return pids.empty();
  };
  poll_until(scene.bench(), none_left, scene.bench().patience());
}

}  // namespace esc::vectors
