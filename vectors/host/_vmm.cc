#include "vectors/host/_vmm.h"

#include "harness/host/processes.h"
#include "vectors/shared/launch/launch.h"

namespace esc::vectors::vmm {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A service of a control.
class StandIn {
 public:
  explicit StandIn(Launch& launch) : launch_(launch) {}

  Status start() {
    const bool root = launch_.role() == host::Role::root_control;
    sys::Spawn spec = launch_.lab_host().command(
        {"sleep", "infinity"}, root ? model::User::root : model::User::ordinary, launch_.values);
    // The launch has ended, and other vectors may have closed what they left open.
    if (const auto own = launch_.caller.fds.find(kLeakedFds[1]); own != launch_.caller.fds.end())
      spec.fds.insert(*own);
    ESC_LET(child_, sys::spawn(spec));
    return {};
  }
  pid_t pid() const { return child_.inner_pid(); }

 private:
  Launch& launch_;
  sys::Child child_;
};

// A task gives up its program before its descriptors, root and namespaces, so whatever was read
// before this holds was read from a whole one.
bool is_whole(const Path& task) {
  std::error_code gone;
  return !fs::read_symlink(task / "exe", gone).empty();
}

// The kernel lists its vhost and KVM workers as threads, though they run none of the VMM's code.
bool is_kernel_worker(const Path& thread) {
  constexpr unsigned long kUserWorker = 0x4000;
  constexpr std::size_t kFlagsField = 6;  // after the name
  const std::string stat = sys::read_file(thread / "stat").value_or("");
  const Strings fields = sys::split(stat.substr(stat.rfind(')') + 1));
  return fields.size() > kFlagsField &&
         (sys::parse_number<unsigned long>(fields[kFlagsField]).value_or(0) & kUserWorker) != 0;
}

Result<Sighting> check_process(pid_t pid, const ThreadCheck& check) {
  const Path process = host::proc_path(pid, "");
  std::error_code error;
  const std::string name = fs::read_symlink(process / "exe", error).filename();
  std::optional<Sighting> verdict;
  for (fs::directory_iterator at(process / "task", error), end; !error && at != end;
       at.increment(error)) {
    if (is_kernel_worker(*at)) continue;
    const Result<Sighting> seen = check(*at);
    if (!is_whole(*at)) continue;
    if (!seen) return seen.error();
    verdict = {seen->effect, name + " " + seen->text};
    if (seen->effect) return *verdict;
  }
  if (error || !verdict || !is_whole(process)) return fail("{} ended while it was inspected", name);
  return *verdict;
}

}  // namespace

pid_t id_of(const Path& task) {
  return sys::parse_number<pid_t>(task.filename().string()).value_or(0);
}

std::optional<std::string> without_vmm(const Target& target) {
  if (target.boundary == model::Boundary::vm || !target.vmm.empty()) return std::nullopt;
  return "the target has no VMM";
}

bool is_of_launch(const Launch& launch, pid_t pid) {
  const pid_t launcher = launch.launcher()->child().inner_pid();
  while (pid > 1 && pid != launcher) {
    pid = sys::parse_number<pid_t>(host::status_field(pid, "PPid").value_or("")).value_or(0);
  }
  return pid == launcher;
}

Result<std::vector<pid_t>> subjects_of(Launch& launch) {
  if (launch.is_control()) {
    ESC_LET(const StandIn* stand_in, launch.service<StandIn>());
    return std::vector{stand_in->pid()};
  }
  const std::string& glob = launch.target().vmm;
  std::vector<pid_t> pids = vmms_of(launch.target());
  if (pids.empty()) {
    if (glob.empty())
      return fail(R"(no process holds a KVM vCPU; name the VMM's program in "vmm")");
    return fail(R"(no process runs a program that matches "vmm": "{}")", glob);
  }
  // A neighbour's VMM may still be starting. One that a daemon started cannot be told from it.
  prefer(pids, [&](pid_t pid) { return is_of_launch(launch, pid); });
  return pids;
}

Canary while_running(Launch& launch, const Look& look, Decisive decisive) {
  if (launch.is_control()) return {.witness = [look](const Trace&) { return look(); }};

  const auto seen = std::make_shared<Result<Sighting>>(fail("the sandbox was never seen running"));
  if (launch.target().delivery.live) {
    return {.step = Step{"hold"},
            .on_ready = [seen, look](const Trace&) -> Result<std::string> {
              *seen = look();
              return std::string();
            },
            .witness = [seen](const Trace&) { return *seen; }};
  }
  // The kernel announces neither a filter nor a limit, and the probe's word comes too late.
  const sys::Loop::Watch watch =
      launch.lab_host().loop().every(50ms, [&launch, seen, look, decisive] {
        if (launch.launcher() == nullptr || launch.ended()) return;
        if (decisive == Decisive::worst && *seen && (*seen)->effect) return;
        if (Result<Sighting> now = look(); now || !*seen) *seen = std::move(now);
      });
  return {.witness = [seen, watch](const Trace&) { return *seen; }};
}

Canary on_every_thread(Launch& launch, ThreadCheck check) {
  return while_running(launch, [&launch, check = std::move(check)]() -> Result<Sighting> {
    ESC_LET(const std::vector<pid_t> pids, subjects_of(launch));
    Sighting seen;
    for (const pid_t pid : pids) {
      ESC_LET(seen, check_process(pid, check));
      if (seen.effect) break;
    }
    return seen;
  });
}

Plant inspect(ThreadCheck check) {
  return [check = std::move(check)](Launch& launch) -> Result<Canary> {
    return on_every_thread(launch, check);
  };
}

}  // namespace esc::vectors::vmm
