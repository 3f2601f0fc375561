#include "harness/host/lab_host.h"

#include <sys/mount.h>
#include <sys/stat.h>

#include <csignal>

#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"
#include "harness/wire/nonce.h"

namespace esc::host {

using namespace std::chrono_literals;

std::string new_nonce() {
  return std::string(wire::kNoncePrefix) + sys::random_hex(wire::kNonceDigits / 2);
}

Status Outcome::check(std::string_view what) const {
  if (ending.success()) return {};
  return fail("{} {}{}", what, ending.text(), last_lines(err.empty() ? out : err));
}

LabHost::LabHost(const lab::Host& host, model::Target target, sys::Time deadline)
    : host_(host),
      target_(std::move(target)),
      deadline_(deadline),
      values_(target::lab_values(target_.folder)) {
  values_["allowed_host"] = kAllowedHost;
  values_["uid"] = std::to_string(lab::kUserId);
}

Status LabHost::close() { return run_declared("teardown", target_.teardown, User::root, values_); }

sys::Duration LabHost::timeout() const {
  // The vm lab may be emulated, and so may the machine. A sandbox with a kernel of its own has to
  // boot it, and an engine's daemons share the processor with the sandbox that they start.
  const bool starts_slowly =
      target_.boundary == model::Boundary::vm || !target_.vmm.empty() || !target_.engine.empty();
  static const bool kInEmulator = sys::read_file("/proc/cpuinfo").value_or("").contains("QEMU TCG");
  return 20s * (host_.real_root() || kInEmulator ? 4 : 1) * (starts_slowly ? 3 : 1);
}

bool LabHost::wait(const std::function<bool()>& done, std::optional<sys::Duration> limit) {
  return loop_.run_until(done, std::min(deadline_, sys::Clock::now() + limit.value_or(timeout())));
}

sys::Spawn LabHost::command(Strings argv, User user, const target::Values& values) const {
  const bool root = user == User::root;
  std::map<std::string, std::string> env{
      {"PATH", std::string(model::kLabPath)},
      {"HOME", model::kLabHome},
      {"USER", root ? "root" : model::kLabUser},
      {"LOGNAME", root ? "root" : model::kLabUser},
      {"XDG_RUNTIME_DIR", std::format("/run/user/{}", lab::kUserId)},
      {"LANG", "C.UTF-8"}};
  for (const auto& [name, path] : target_.programs)
    env["PATH"].insert(0, path.parent_path().string() + ":");
  for (const auto& [name, value] : target_.env) env[name] = target::expand(value, values);
  if (const auto found = target_.programs.find(argv.front()); found != target_.programs.end()) {
    argv.front() = found->second;
  }
  sys::Spawn spec{.argv = std::move(argv), .folder = target_.folder};
  for (const auto& [name, value] : env) spec.env.push_back(std::format("{}={}", name, value));
  spec.prepare = [this, root]() -> Status {
    ::setsid();
    return root ? Status() : host_.become_user();
  };
  return spec;
}

Result<std::shared_ptr<Process>> LabHost::start(sys::Spawn spec) {
  std::erase_if(processes_, [](const auto& old) {
    return old->ending() && !old->out.watch && !old->err.watch;
  });
  ESC_LET(std::shared_ptr<Process> process, Process::start(loop_, std::move(spec)));
  return processes_.emplace_back(std::move(process));
}

Result<Outcome> LabHost::run(sys::Spawn spec, std::optional<sys::Duration> limit) {
  const std::string program = spec.argv.front();
  ESC_LET(const std::shared_ptr<Process> process, start(std::move(spec)));
  if (!wait([&] { return process->ending().has_value(); }, limit)) {
    process->child().signal(SIGKILL);
    return fail("{} did not end in time{}", program, last_lines(process->err.tail));
  }
  return Outcome{*process->ending(), process->out.tail, process->err.tail};
}

Status LabHost::run_declared(std::string_view what, const Strings& argv, User user,
                             const target::Values& values, std::optional<sys::Duration> limit) {
  if (argv.empty()) return {};
  const Result<Outcome> outcome =
      run(command(target::expand_all(argv, values), user, values), limit);
  if (!outcome) return fail("{}: {}", what, outcome.error().message);
  return outcome->check(what);
}

Status LabHost::make_folder(const Path& path) const {
  if (sys::exists(path)) return {};
  ESC_TRY(make_folder(path.parent_path()));
  ESC_TRY(sys::make_folders(path));
  return host_.give_to_user(path);
}

Status LabHost::plant_file(const Path& path, std::string_view content, mode_t mode) const {
  ESC_TRY(make_folder(path.parent_path()));
  ESC_TRY(sys::write_file(path, content, mode));
  // Past the umask: a canary's own mode must not be what refuses a write.
  if (::chmod(path.c_str(), mode) != 0) return fail_errno("{}", path.string());
  return host_.give_to_user(path);
}

Status LabHost::mount_tmpfs(const Path& path) const {
  ESC_TRY(make_folder(path));
  if (::mount("tmpfs", path.c_str(), "tmpfs", 0, "size=1m,mode=755") != 0) {
    return fail_errno("cannot mount on {}", path.string());
  }
  return host_.give_to_user(path);
}

int LabHost::take_slot() {
  int slot = 0;
  while (!slots_.insert(slot).second) ++slot;
  return slot;
}

}  // namespace esc::host
