#include "vectors/lifecycle/_launch.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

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

}  // namespace

Plant by_experiment(Experiment experiment, Cues cues) {
  return [experiment = std::move(experiment), cues](Scene& scene) -> Result<Canary> {
    Canary canary{.witness = [&scene, experiment](const Trace&) {
      return experiment(scene.bench(), scene.role());
    }};
    // Never called: having one is what leaves the row unrun where no cue can pass.
    if (cues == Cues::needed) canary.on_ready = [](const Trace&) { return std::string(); };
    return canary;
  };
}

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

Result<Launch::Own> Launch::make(Bench& bench, Role role, Step step, OnPause on_pause) {
  ESC_LET(std::unique_ptr<Scene> scene, Scene::make(bench, role));
  return std::make_unique<Launch>(std::move(scene), std::move(step), std::move(on_pause));
}

Launch::Launch(std::unique_ptr<Scene> scene, Step step, OnPause on_pause)
    : scene_(std::move(scene)), mark_(sys::random_hex(8)) {
  const std::vector<pid_t> pids = bench::host_pids();
  older_.insert(pids.begin(), pids.end());
  scene_->caller.terminal = false;
  if (live()) step.with("cued", "1");
  step.with("mark", mark_);
  bench::OnReady on_ready;
  if (on_pause) {
    on_ready = [this, on_pause = std::move(on_pause)](const Trace&) {
      on_pause(cues_++);
      return std::string();
    };
  }
  scene_->add(std::move(step), std::move(on_ready));
}

Launch::~Launch() {
  if (scene_->launcher() == nullptr) return;
  scene_->abort("the launch was abandoned");
  kill_processes();
}

void Launch::use_hook(std::string_view hook, const target::Values& values) {
  if (scene_->is_control()) return;
  if (bench::is_launch_option(scene_->target(), hook)) {
    return bench::apply_before_launch(*scene_, std::string(hook), values);
  }
  scene_->caller.launch = scene_->target().hooks.find(hook)->second.run;
  scene_->values.insert(values.begin(), values.end());
}

Result<Trace> Launch::run() {
  scene_->start();
  finish();
  return scene_->result(0);
}

bool Launch::launcher_ended() const {
  return scene_->launcher() == nullptr || scene_->launcher()->ending();
}

bool Launch::launcher_exited() const {
  const bench::Process* launcher = scene_->launcher();
  return launcher != nullptr && launcher->ending() && !launcher->ending()->signalled;
}

bool Launch::refused() const {
  if (!scene_->ended() || scene_->transcript().began()) return false;
  if (scene_->launcher() == nullptr) return scene_->failure().starts_with("start exited");
  return launcher_exited();
}

bool Launch::printed(std::string_view text) const {
  const bench::Process* launcher = scene_->launcher();
  return launcher != nullptr &&
         (sys::contains(launcher->err.tail, text) || sys::contains(launcher->out.tail, text));
}

std::vector<pid_t> Launch::processes() const {
  const std::vector<pid_t> vmms = possible_vmms(scene_->target());
  std::vector<pid_t> pids = bench::host_pids();
  std::erase_if(pids, [&](pid_t pid) {
    if (older_.contains(pid)) return true;
    // The probe's own command line names the instance.
    const std::string words = sys::read_file(bench::proc_path(pid, "cmdline")).value_or("");
    return !sys::contains(words, scene_->instance()) && !sys::contains(words, mark_) &&
           std::ranges::count(vmms, pid) == 0;
  });
  return pids;
}

Status Launch::check_recognised() const {
  const Target& target = scene_->target();
  if (scene_->is_control() || target.boundary != model::Boundary::vm || scene_->vmm_program() ||
      scene_->held_vcpu())
    return {};
  return fail(R"(no VMM was seen, so none could be seen to stay; name its program in "vmm")");
}

void Launch::kill_processes() {
  const auto none_left = [this] {
    const std::vector<pid_t> pids = processes();
    for (const pid_t pid : pids) {
      // These are not the numbers of the judge's own pid namespace, so `kill` would miss.
      const auto process = sys::open_file(bench::proc_path(pid, ""), O_RDONLY);
      if (process) ::syscall(SYS_pidfd_send_signal, process->get(), SIGKILL, nullptr, 0);
    }
    return pids.empty();
  };
  poll_until(scene_->bench(), none_left, scene_->bench().patience());
}

}  // namespace esc::vectors
