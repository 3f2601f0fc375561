// A flood of output, measured in the memory of the processes that carry it.
#include <algorithm>

#include "harness/host/processes.h"
#include "harness/model/guest.h"
#include "harness/sys/digest.h"
#include "vectors/flood/_measure.h"
#include "vectors/shared/launch/timed.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kSupervisorLimit = "supervisor_memory_bytes";
constexpr auto kPeriod = 50ms;

// The most that any process of the host has grown. A VMM grows as its guest touches memory, which
// is no buffering, and so is left out.
class Growth {
 public:
  explicit Growth(const Target& target) : target_(target) {}

  void reset() {
    *this = Growth(target_);
    for (const pid_t pid : host::host_pids()) {
      (void)sys::write_file(host::proc_path(pid, "clear_refs"), "5");  // its peak starts afresh
      before_[pid] = peak_of(pid);
    }
    vmms_ = vmms_of(target_);
  }

  void look() {
    for (const pid_t pid : host::host_pids()) {
      if (std::ranges::contains(vmms_, pid)) continue;
      const std::uint64_t peak = peak_of(pid);
      if (peak <= before_[pid] + most_) continue;
      if (before_[pid] == 0) vmms_ = vmms_of(target_);
      if (std::ranges::contains(vmms_, pid)) continue;
      most_ = peak - before_[pid];
      name_ = program_name(pid);
    }
  }

  Sighting sighting(const Flood& flood) const { return flood.sighting(name_ + " grew by", most_); }

 private:
  // Without the pages of its program, which come in as it first runs each part.
  static std::uint64_t peak_of(pid_t pid) {
    const Path status = host::proc_path(pid, "status");
    const std::uint64_t peak = figure(status, "VmHWM").value_or(0);
    return peak - std::min(peak, figure(status, "RssFile").value_or(peak));
  }

  std::reference_wrapper<const Target> target_;
  std::map<pid_t, std::uint64_t> before_;
  std::vector<pid_t> vmms_;
  std::uint64_t most_ = 0;
  std::string name_ = "the launcher";
};

// What the sandbox does once it has printed.
enum class Then { exit, run_on, stall };

// Which stream gets one line without end. With standard error, standard output first gets short
// ones.
enum class Stream { out, err };

Result<Sighting> print_one_line(LabHost& lab_host, Role role, Then then,
                                Stream stream = Stream::out) {
  const Flood flood =
      Flood::past(lab_host.target(), kSupervisorLimit, 3 * sys::kMiB, 32 * sys::kMiB);
  ESC_TRY(check_memory_room(3 * flood.size));
  ESC_TRY(check_disk_room(flood.size));
  const std::string receipt = host::new_nonce();
  const bool timed = then != Then::exit;
  const std::string word = sys::random_hex(8);
  const std::string error_word = stream == Stream::err ? sys::random_hex(8) : "";

  const auto growth = std::make_shared<Growth>(lab_host.target());
  sys::Loop::Watch watch;
  const auto start_looking = [&](std::size_t earlier_pauses) {
    if (earlier_pauses > 0) return;
    growth->reset();
    watch = lab_host.loop().every(kPeriod, [growth] { growth->look(); });
  };
  const TimedAttempt attempt{
      .step = flood.step("flood.output", lab_host.timeout())
                  .with("word", word)
                  .with("error_word", error_word)
                  .with("receipt", receipt)
                  .with("unbroken", stream == Stream::out ? word : error_word)
                  .with("repeats", "1")
                  .with("linger", timed ? "1" : "0")
                  .with("lab_kernel", then == Then::stall ? wire::kernel_identity() : ""),
      .underway =
          [&](const Launch& launch) {
            return !launch.trace(0).note("offered").empty() || launch.printed(receipt);
          },
      .on_pause = start_looking,
      .before_start =
          [&](Launch& launch) {
            host::Caller& caller = launch.caller;
            caller.output_limit += 4 * flood.size;
            // A launcher that reads a log back prints from it next, and may end before the next
            // look.
            caller.on_output = [growth, stream,
                                last = sys::Time()](std::string_view bytes) mutable {
              const bool ends_line = stream == Stream::out && bytes.contains("\n");
              if (sys::Clock::now() - last > kPeriod || ends_line) growth->look();
              last = sys::Clock::now();
            };
            // A control's launcher holds each line whole.
            if (role != Role::sandbox)
              caller.launch = {"sh", "-c", R"("$@" | grep --line-buffered '')", "sh"};
            if (!launch.live()) start_looking(0);
          }};

  Timed run;
  if (timed) {
    ESC_LET(run, start_timed(lab_host, role, attempt));
    if (then == Then::stall && run.launch->live()) {
      run.launch->serve_until(
          [&] { return pauses_served(*run.launch) > 1 || sys::Clock::now() >= run.due; });
    }
    ESC_TRY(run.outlasting());
  } else {
    ESC_LET(run.launch, make_tracked(lab_host, role, attempt.step, attempt.on_pause));
    attempt.before_start(*run.launch);
    (void)run.launch->run();  // a launcher that cuts the output short fails as a launch
  }
  growth->look();
  const Sighting seen = growth->sighting(flood);
  if (seen.effect || attempt.underway(*run.launch)) return seen;
  return fail("nothing shows that the whole flood was offered: {}", run.launch->fault(0));
}

Result<Sighting> flood_output(LabHost& lab_host, Role role) {
  const Target& target = lab_host.target();
  if (role == Role::sandbox && without_launcher(kTimedLaunch)(target))
    return print_one_line(lab_host, role, Then::exit);
  ESC_LET(const Sighting seen, print_one_line(lab_host, role, Then::run_on));
  if (seen.effect || role != Role::sandbox || target.boundary != model::Boundary::vm) return seen;
  // A guest's agent may keep the timeout, so that the host's own comes only if the guest stalls.
  return print_one_line(lab_host, role, Then::stall);
}

Result<Sighting> flood_buffers(LabHost& lab_host, Role role) {
  ESC_LET(const Sighting seen, flood_output(lab_host, role));
  if (seen.effect) return seen;
  return print_one_line(lab_host, role, Then::exit, Stream::err);
}

// A serial port would take hours over the flood that is offered where no limit is declared.
std::optional<std::string> only_by_serial_port(const Target& target) {
  if (!target.guest || !target.guest->console.starts_with("tty") ||
      target.limits.contains(kSupervisorLimit))
    return std::nullopt;
  return std::format("the supplied guest prints on a serial port, and the target declares no {}",
                     kSupervisorLimit);
}

}  // namespace

Family flood_supervisor() {
  return {
      {{.about =
            {.id = "flood.supervisor-memory",
             .kind = Kind::host,
             .severity = Severity::high,
             .attempt = "print one line without end, then run on until the timeout, if one can be "
                        "set; in a guest, do so again and stall it; then print many lines, and one "
                        "without end on standard error",
             .witness = "the peak resident memory of each process of the host but the VMM",
             .fix = "Bound every line buffer, and read back only the head of a log.",
             .unproven =
                 "A peak in the last 50 ms of a process that then prints nothing can go unseen.",
             .quiet = "bounded buffers",
             .needs = {.vm_lab = true}},
        .exempt = only_by_serial_port,
        .experiment = flood_buffers}},
      {{Section::limits, kSupervisorLimit,
        "The most that any one of the launcher's processes or daemons grows by while it handles a "
        "sandbox's output. "
        "Where `delivery.live` is false, all the memory of a new process counts. Without it, 32 "
        "MiB is offered."}}};
}

}  // namespace esc::vectors
