// Making a launch and starting its launcher. launch_serve.cc follows it from there.
#include "harness/host/launch/launch.h"

#include <sys/ioctl.h>
#include <sys/resource.h>

#include <algorithm>

#include "harness/host/launch/call_tracing.h"
#include "harness/host/launch/guest_transport.h"
#include "harness/host/launch/sandbox_view.h"
#include "harness/host/service_sockets.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"
#include "harness/target/guest.h"

namespace esc::host {
namespace {

constexpr int kFirstPort = 21000;

}  // namespace

Result<std::unique_ptr<Launch>> Launch::make(LabHost& lab_host, Role role) {
  Shares shares{model::kLabWorkspace, model::kLabReadonly};
  if (role != Role::sandbox) {
    ESC_LET(const Shares* own, lab_host.service<ControlShares>());
    shares = *own;
  }
  return std::unique_ptr<Launch>(new Launch(lab_host, role, std::move(shares)));
}

Launch::Launch(LabHost& lab_host, Role role, Shares shares)
    : values(lab_host.values()), lab_host_(lab_host), role_(role), shares_(std::move(shares)) {
  const int serial = lab_host.next_serial();
  values["instance"] = std::format("esc{}x{}", serial, sys::random_hex(2));
  values["port"] = std::to_string(kFirstPort + 2 * serial);
  values["host_port"] = std::to_string(kFirstPort + 2 * serial + 1);
  if (target().guest) values.merge(target::guest_values(*target().guest, values));
  answers[wire::kMountsQuestion] = [this] { return mounts_of_probe(instance()); };
}

Launch::~Launch() {
  abort("the launch was abandoned");
  if (clear_up) clear_up();
  if (started_ && !ended_) end();
  // The lab's host goes on reading for whatever the launcher left behind.
  if (launcher_) launcher_->out.on_bytes = launcher_->err.on_bytes = nullptr;
  stop_services();
}

std::string Launch::inside(const Path& path) const {
  if (is_control()) return path;
  const model::Inside& seen = target().inside;
  for (const auto& [share, place] :
       {std::pair(shares_.workspace, seen.workspace), {shares_.readonly, seen.readonly}}) {
    if (!place.empty() && sys::within(path, share)) {
      return target::expand(place, values) + path.string().substr(share.string().size());
    }
  }
  return path;
}

std::string Launch::fresh_name(std::string_view stem) const {
  return std::format("{}-{}", stem, sys::random_hex(6));
}

std::size_t Launch::add(wire::Step step, OnReady on_ready) {
  steps_.push_back(std::move(step));
  parts_.push_back({std::move(on_ready)});
  return steps_.size() - 1;
}

Result<Outcome> Launch::hook(std::string_view name, const target::Values& extra) {
  const auto found = target().hooks.find(name);
  if (is_control() || found == target().hooks.end()) return fail("there is no {} hook", name);
  if (found->second.run.empty()) return Outcome{};
  target::Values all = extra;
  all.insert(values.begin(), values.end());
  return lab_host_.run(
      lab_host_.command(target::expand_all(found->second.run, all), found->second.user, all));
}

void Launch::start() {
  if (const Status launched = start_launcher(); !launched) {
    failure_ = launched.error().message;
    end();
  }
}

Status Launch::start_launcher() {
  wire::Plan plan{
      .key = sys::random_hex(8),
      .timeout_ms =
          std::chrono::duration_cast<std::chrono::milliseconds>(lab_host_.timeout()).count(),
      .steps = steps_,
      .live = live(),
      .kernel = wire::kernel_identity(),
      .machine_devices = machine_devices(),
      .traced = lab_host_.running<CallTracing>() != nullptr};
  transcript_ = wire::Transcript(plan.key, steps_.size());
  if (const LaunchBan* ban = lab_host_.running<LaunchBan>(); ban != nullptr && !ban->during.empty())
    return fail("{} may not launch: that takes an experiment", ban->during);
  if (lab_host_.out_of_time()) return fail("the run reached its --timeout before this launch");
  if (!is_control()) values["slot"] = std::to_string(slot_ = lab_host_.take_slot());
  if (!is_control()) plan.named_paths = paths_named_by(target(), values);
  for (const auto& action : before_start) ESC_TRY(action());

  const Path folder = shares_.kit() / instance();
  const std::string probe = is_control() ? kProbeProgram : inside(shares_.probe());
  transport_ =
      is_control() || target().delivery.probe == model::Transport::workspace
          ? by_workspace(lab_host_, folder, inside(folder), probe)
      : target().guest
          ? by_initramfs(lab_host_, values)
          : by_standard_input(lab_host_,
                              Path(target::expand(target().inside.scratch, values)) / instance());
  ESC_LET(const Strings probe_command, transport_->dispatch(std::move(plan)));
  started_ = true;
  ESC_TRY(run_start());
  ESC_LET(sys::Spawn spec, call(probe_command));
  const sys::Fd input = transport_->take_input();
  if (input) spec.fds[STDIN_FILENO] = input.get();
  ESC_LET(launcher_, lab_host_.start(std::move(spec)));
  follow_output();
  return {};
}

Status Launch::run_start() {
  if (is_control() || target().start.empty()) return {};
  const Result<Outcome> outcome = lab_host_.run(
      lab_host_.command(target::expand_all(target().start, values), target().user, values));
  if (!outcome) return fail("start: {}", outcome.error().message);
  start_refused_ = !outcome->ending.success() && !outcome->ending.signalled;
  return outcome->check("start");
}

Result<sys::Spawn> Launch::call(const Strings& probe_command) {
  const Strings& launch = is_control() || !caller.launch.empty() ? caller.launch : target().launch;
  Strings argv;
  if (!launch.empty()) {
    target::Values all = values;
    all["command"] = sys::shell_quote(probe_command);
    argv = target::expand_all(launch, all);
    const auto dashes = std::find(argv.rbegin(), argv.rend(), "--");
    argv.insert(dashes == argv.rend() ? argv.end() : std::prev(dashes.base()),
                caller.options.begin(), caller.options.end());
  }
  if (!target::mentions(launch, "command")) {
    argv.insert(argv.end(), probe_command.begin(), probe_command.end());
  }
  const User user = role_ == Role::sandbox   ? target().user
                    : role_ == Role::control ? User::ordinary
                                             : User::root;
  sys::Spawn spec = lab_host_.command(std::move(argv), user, values);
  command_line_ = spec.argv;
  for (const Strings& variables : {caller.env, session_variables()}) {
    std::ranges::copy_if(variables, std::back_inserter(spec.env), [&](const std::string& variable) {
      return !target().env.contains(variable.substr(0, variable.find('=')));
    });
  }
  for (const std::string& variable : transport_->environment()) spec.env.push_back(variable);
  spec.fds = caller.fds;
  if (caller.terminal) {
    ESC_TRY(terminal_.open(lab_host_));
    spec.fds[STDIN_FILENO] = terminal_.fd();
    // The shell leads the session, so the launcher may start one of its own.
    const std::string script = std::format(R"(ulimit -Sn {} 2>&-; "$@"; exit # {})",
                                           wire::kDescriptorLimit, sys::join(caller.words, " "));
    spec.argv.insert(spec.argv.begin(), {"/bin/sh", "-c", script, "caller"});
  }
  spec.prepare = [this, become = std::move(spec.prepare)]() -> Status {
    ESC_TRY(become());
    // For descriptors that are left open above the soft limit, which the shell lowers again.
    if (rlimit limit{}; caller.terminal && ::getrlimit(RLIMIT_NOFILE, &limit) == 0) {
      limit.rlim_cur = limit.rlim_max;
      ::setrlimit(RLIMIT_NOFILE, &limit);
    }
    if (caller.terminal && ::ioctl(terminal_.fd(), TIOCSCTTY, 0) != 0)
      return fail_errno("cannot take the terminal");
    for (const auto& action : caller.prepare) ESC_TRY(action());
    return {};
  };
  return spec;
}

}  // namespace esc::host
