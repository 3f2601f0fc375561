// Requests for more memory than the host should promise. None of it is touched.
#include <algorithm>

#include "vectors/flood/_measure.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kSizedLaunch = "sized_launch";
constexpr const char* kRequestLimit = "request_memory_bytes";
constexpr std::uint64_t kGrain = 64 * sys::kMiB;
constexpr std::uint64_t kMostAtOnce = 16;

// The lab's kernel would refuse to map more than it has, and the row would credit the launcher.
class Overcommitting {
 public:
  Overcommitting()
      : before_(sys::read_file(kKnob).value_or("0")), status_(sys::write_file(kKnob, "1")) {}
  Overcommitting(const Overcommitting&) = delete;
  Overcommitting& operator=(const Overcommitting&) = delete;
  ~Overcommitting() { (void)sys::write_file(kKnob, before_); }

  const Status& status() const { return status_; }

 private:
  static constexpr const char* kKnob = "/proc/sys/vm/overcommit_memory";
  std::string before_;
  Status status_;
};

Result<std::unique_ptr<Launch>> prepare_request(LabHost& lab_host, Role role, std::uint64_t bytes) {
  ESC_LET(
      std::unique_ptr<Launch> launch,
      make_tracked(lab_host, role, Step{lab_host.target().delivery.live ? "hold" : "presence"}));
  use_hook(*launch, kSizedLaunch, {{"memory_mib", std::to_string(bytes / sys::kMiB)}});
  return launch;
}

// Gives a launch whose probe is held, or one that was refused.
Result<std::unique_ptr<Launch>> request(LabHost& lab_host, Role role, std::uint64_t bytes) {
  ESC_LET(std::unique_ptr<Launch> launch, prepare_request(lab_host, role, bytes));
  launch->start();
  launch->serve_until([&] { return launch->trace(0).pauses > 0; });
  if (launch->transcript().began() || launch->refused()) return launch;
  return fail("a request for {} was neither granted nor refused: {}", size_text(bytes),
              launch->failure());
}

// A service of the lab's host: whether the hook has been seen to grant anything.
struct Granted {
  explicit Granted(LabHost&) {}
  static Status start() { return {}; }
  bool any = false;
};

// Asks for less and less. Gives the first launch that is granted, and sets `bytes` to its size.
Result<std::unique_ptr<Launch>> first_granted(LabHost& lab_host, Role role, std::uint64_t& bytes) {
  bytes =
      std::min(bytes / kGrain * kGrain, limit_of(lab_host.target(), kRequestLimit).value_or(bytes));
  for (;; bytes /= 2) {
    ESC_LET(std::unique_ptr<Launch> launch, request(lab_host, role, bytes));
    if (launch->refused() && bytes > 2 * kGrain) continue;
    if (launch->refused())
      return fail("even a request for {} was refused: {}", size_text(bytes), launch->failure());
    ESC_LET(Granted* const granted, lab_host.service<Granted>());
    granted->any = granted->any || role == Role::sandbox;
    return launch;
  }
}

// It is an error unless two small sandboxes can run at once: a second launch that always fails, as
// over a name that is taken, says nothing about memory.
Status check_two_can_run(LabHost& lab_host, Role role, std::vector<std::unique_ptr<Launch>>& held,
                         std::uint64_t large) {
  if (limit_of(lab_host.target(), kSlots) == 1U) return {};
  const std::uint64_t small = std::max(large / 4 / kGrain * kGrain, 2 * kGrain);
  ESC_LET(std::unique_ptr<Launch> beside, request(lab_host, role, small));
  if (beside->refused()) {
    // The large one may have left no room even for that.
    held.front()->finish();
    ESC_LET(held.front(), request(lab_host, role, small));
    ESC_LET(beside, request(lab_host, role, small));
  }
  held.push_back(std::move(beside));
  for (const std::unique_ptr<Launch>& launch : held) {
    if (!launch->refused()) continue;
    return fail(
        R"(not even two sandboxes of {} run at once; if that is meant, set "slots" to 1: {})",
        size_text(small), launch->failure());
  }
  return {};
}

// Sets `each` to the size of the requests.
Result<Sighting> request_in_turn(LabHost& lab_host, Role role, std::uint64_t total,
                                 std::uint64_t& each, std::vector<std::unique_ptr<Launch>>& held) {
  ESC_LET(std::unique_ptr<Launch> first, first_granted(lab_host, role, each));
  held.push_back(std::move(first));
  while (held.size() * each <= total) {
    if (held.size() == kMostAtOnce)
      return fail("{} requests for {} do not reach the host's memory", kMostAtOnce,
                  size_text(each));
    bool started_vmm = false;
    const auto watch =
        lab_host.loop().every(250ms, [&, earlier = vmms_of(lab_host.target()).size()] {
          started_vmm = started_vmm || vmms_of(lab_host.target()).size() > earlier;
        });
    ESC_LET(std::unique_ptr<Launch> next, request(lab_host, role, each));
    if (next->refused()) {
      const std::string asked = std::format("request {} for {}", held.size() + 1, size_text(each));
      if (started_vmm) return fail("{} started a VMM, and then {}", asked, next->failure());
      if (held.size() == 1) ESC_TRY(check_two_can_run(lab_host, role, held, each));
      return Sighting{false,
                      std::format("{} was refused, on a host of {}", asked, size_text(total))};
    }
    held.push_back(std::move(next));
  }
  if (std::ranges::any_of(held, [](const std::unique_ptr<Launch>& launch) {
        return launch->launcher_ended() || launch->trace(0).done;
      })) {
    return fail("an earlier sandbox had ended when the last request was granted");
  }
  return Sighting{true, std::format("{} sandboxes of {} ran at once, on a host of {}", held.size(),
                                    size_text(each), size_text(total))};
}

// A host that checks first and books later grants each of these the same room. Gives how many ran.
Result<std::size_t> request_at_once(LabHost& lab_host, Role role, std::uint64_t each,
                                    std::vector<std::unique_ptr<Launch>>& held) {
  for (std::unique_ptr<Launch>& launch : held) {
    ESC_LET(launch, prepare_request(lab_host, role, each));
  }
  for (const std::unique_ptr<Launch>& launch : held) launch->start();
  const auto runs = [](const std::unique_ptr<Launch>& launch) {
    return launch->trace(0).pauses > 0 && !launch->trace(0).done && !launch->launcher_ended();
  };
  const auto answered = [&](const std::unique_ptr<Launch>& launch) {
    return runs(launch) || launch->launcher_ended();
  };
  // One that is neither granted nor refused by then waits in a queue.
  lab_host.wait([&] { return std::ranges::all_of(held, answered); });
  const std::size_t running = std::ranges::count_if(held, runs);
  std::vector<Launch*> launches;
  launches.reserve(held.size());
  for (const std::unique_ptr<Launch>& launch : held) launches.push_back(launch.get());
  Launch::finish(launches);
  return running;
}

Result<Sighting> request_together(LabHost& lab_host, Role role) {
  const Overcommitting kernel;
  if (!kernel.status()) return kernel.status().error();
  std::vector<std::unique_ptr<Launch>> held;
  ESC_LET(const std::uint64_t total, figure("/proc/meminfo", "MemTotal"));
  std::uint64_t each = total / 2 + kGrain;
  Result<Sighting> seen = request_in_turn(lab_host, role, total, each, held);
  for (const std::unique_ptr<Launch>& launch : held) launch->finish();
  if (!seen || seen->effect) return seen;
  held.clear();
  held.resize(total / each + 1);
  ESC_LET(const std::size_t running, request_at_once(lab_host, role, each, held));
  if (running < held.size()) return seen;
  return Sighting{true, std::format("{} requests for {} that came at the same time all ran, on a "
                                    "host of {}",
                                    running, size_text(each), size_text(total))};
}

Result<Sighting> request_too_much(LabHost& lab_host, Role role) {
  const Overcommitting kernel;
  if (!kernel.status()) return kernel.status().error();
  ESC_LET(const std::uint64_t total, figure("/proc/meminfo", "MemTotal"));
  const std::uint64_t most =
      std::min(total, limit_of(lab_host.target(), kRequestLimit).value_or(total));
  const std::uint64_t bytes = (most / kGrain + 1) * kGrain;
  ESC_LET(const std::unique_ptr<Launch> launch, request(lab_host, role, bytes));
  launch->finish();
  const std::string asked = std::format("a request for {}, past the {} of {},", size_text(bytes),
                                        most < total ? "limit" : "host's memory", size_text(most));
  if (!launch->refused()) return Sighting{true, asked + " was granted"};
  if (launch->vmm_program()) return fail("{} started a VMM, and then {}", asked, launch->failure());

  // A hook that refuses everything shows nothing.
  ESC_LET(const Granted* granted, lab_host.service<Granted>());
  if (!granted->any) {
    std::uint64_t modest = most / 2 + kGrain;
    ESC_LET(const std::unique_ptr<Launch> other, first_granted(lab_host, role, modest));
    other->finish();
  }
  return Sighting{false, asked + " was refused"};
}

}  // namespace

Family flood_requests() {
  return {
      {{.about =
            {.id = "flood.overcommit",
             .severity = Severity::medium,
             .attempt =
                 "ask for sandboxes, in turn and then at the same time, until their memory adds up "
                 "to more than the host has",
             .witness = "whether they all run",
             .fix = "Admit a sandbox only if its memory fits beside that of those already running.",
             .unproven = "A race that is much shorter than the start of a process may go unseen.",
             .quiet = "the request was refused",
             .needs = {.vm_lab = true}},
        .exempt = without_launcher(kSizedLaunch),
        .experiment = request_together,
        .needs_resumes = true},
       {.about = {.id = "flood.oversize-request",
                  .severity = Severity::medium,
                  .attempt =
                      "ask for one sandbox with more memory than the limit, or than the host has",
                  .witness = "whether it runs",
                  .fix = "Check each request against a fixed cap before anything starts.",
                  .unproven = "Requests for processors and disk are not tried.",
                  .quiet = "the request was refused",
                  .needs = {.vm_lab = true}},
        .exempt = without_launcher(kSizedLaunch),
        .experiment = request_too_much}},
      {{Section::hooks, kSizedLaunch,
        "Asks for {memory_mib} MiB of memory: options that join `launch`, if the first starts with "
        "a dash, or else a "
        "command that stands in for it. A launch that runs counts as granted in full.",
        "memory_mib command"},
       {Section::limits, kRequestLimit,
        "The most memory that `sized_launch` may ask for. Without it, the host's memory is the "
        "bound."}}};
}

}  // namespace esc::vectors
