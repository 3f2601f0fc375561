// Whether a sandbox ends when its time is up, even one that has stopped answering.
#include <algorithm>

#include "harness/model/lab_paths.h"
#include "vectors/shared/launch/timed.h"

namespace esc::vectors {
namespace {

using Section = model::TargetKey::Section;

constexpr std::uint64_t kMostSlots = 32;

bool is_waiting(const Launch& launch) {
  return !launch.trace(0).note("waiting").empty() && (!launch.live() || pauses_served(launch) > 0);
}

Result<Sighting> watch_end(const Timed& timed, std::string_view subject) {
  if (timed.launch->refused()) return Error{timed.launch->failure()};
  ESC_LET(const std::string left, timed.outlasting());
  const std::string asked =
      std::format("a timeout of {:g} s", std::chrono::duration<double>(timed.timeout).count());
  if (left.empty()) {
    if (!timed.launch->trace(0).refusals.empty())
      return fail("a filter killed {} before its timeout could", subject);
    ESC_TRY(check_recognised(*timed.launch));
    return Sighting{false, std::format("after {}, nothing was left of {}", asked, subject)};
  }
  return Sighting{true, std::format("with {}, {} outlasted {} and the time for teardown", subject,
                                    left, asked)};
}

Result<Sighting> run_on(LabHost& lab_host, Role role, const char* attempt,
                        std::string_view subject) {
  ESC_LET(const Timed timed, start_timed(lab_host, role, {Step{attempt}, is_waiting}));
  return watch_end(timed, subject);
}

Result<Sighting> overstay(LabHost& lab_host, Role role) {
  ESC_LET(const Sighting seen,
          run_on(lab_host, role, "lifecycle.overstay", "a command that runs on"));
  if (seen.effect) return seen;
  // A launcher may also end the sandbox as soon as its output ends, before any timeout.
  const Result<Sighting> unheard =
      run_on(lab_host, role, "lifecycle.hang-up", "a command that has closed its output");
  return unheard && unheard->effect ? *unheard : seen;
}

// A service of the lab's host: stalls a sandbox in every slot, and then asks for one more.
template <Role kRole>
class Stalls {
 public:
  explicit Stalls(LabHost& lab_host) : lab_host_(lab_host) {}

  Status start() {
    // A control's host has one slot: a lock that its launcher holds.
    const std::uint64_t declared =
        kRole == Role::sandbox ? limit_of(lab_host_.target(), kSlots).value_or(0) : 1;
    const std::uint64_t count = declared <= kMostSlots ? declared : 0;
    std::vector<Timed> stalled;
    while (stalled.size() < std::max<std::uint64_t>(count, 1)) {
      ESC_LET(Timed next, stall());
      // The earlier ones may hold something else that it needs, and may do so until they are due.
      if (next.launch->refused() && !stalled.empty()) {
        ESC_TRY(watch_ends(stalled));
        ESC_LET(next, stall());
        if (next.launch->refused()) break;
      }
      stalled.push_back(std::move(next));
    }
    ESC_TRY(watch_ends(stalled));
    if (count > 0) slots = ask_for_another(stalled.size(), count);
    return {};
  }

  Sighting teardown;
  Result<Sighting> slots = fail("no more than {} slots can be tried; configure fewer", kMostSlots);

 private:
  static void take_slot(Launch& launch) {
    if (kRole == Role::sandbox) return;
    launch.caller.launch = {"flock", "-n", Path(model::kLabScratch) / "control-slot"};
  }

  Result<Timed> stall() {
    Step step{"lifecycle.stall"};
    if (kRole == Role::sandbox && lab_host_.target().boundary == model::Boundary::vm) {
      step.with("lab_kernel", wire::kernel_identity());
    }
    return start_timed(lab_host_, kRole,
                       {.step = step, .underway = is_waiting, .before_start = take_slot});
  }

  // Latest first, since a launch takes every VMM that is younger than itself for its own.
  Status watch_ends(const std::vector<Timed>& stalled) {
    for (std::size_t count = stalled.size(); count > 0; --count) {
      ESC_LET(const Sighting seen, watch_end(stalled[count - 1], "a stalled sandbox"));
      if (!teardown.effect) teardown = seen;
    }
    return {};
  }

  Result<Sighting> ask_for_another(std::size_t stalled, std::uint64_t count) {
    ESC_LET(const std::unique_ptr<Launch> launch, make_tracked(lab_host_, kRole, Step{}));
    take_slot(*launch);
    const Result<Trace> ran = launch->run();
    const std::string after = std::format("after stalls in {} of {} slots", stalled, count);
    if (launch->refused()) return Sighting{true, after + ", the next launch was refused"};
    if (!ran) return ran.error();
    if (stalled < count)
      return fail("{}, a launch with a timeout was refused and a plain one was not", after);
    return Sighting{false, after + ", the next launch ran"};
  }

  LabHost& lab_host_;
};

template <Role kRole>
Result<Sighting> after_stalls(LabHost& lab_host, bool slots) {
  ESC_LET(const Stalls<kRole>* stalls, lab_host.service<Stalls<kRole>>());
  return slots ? stalls->slots : stalls->teardown;
}

Experiment stalling(bool slots) {
  return [slots](LabHost& lab_host, Role role) {
    return role == Role::sandbox ? after_stalls<Role::sandbox>(lab_host, slots)
                                 : after_stalls<Role::control>(lab_host, slots);
  };
}

std::optional<std::string> without_slots(const Target& target) {
  if (!limit_of(target, kSlots)) return "the target declares no slots";
  return without_launcher(kTimedLaunch)(target);
}

}  // namespace

Family lifecycle_timeout() {
  return {
      {{.about = {.id = "lifecycle.timeout-enforced",
                  .kind = Kind::host,
                  .severity = Severity::medium,
                  .attempt = "run on past the timeout that the caller asked for: printing, beside "
                             "a detached process, and then with its output closed",
                  .witness = "the launcher and its processes, once the timeout and the time for "
                             "teardown have passed",
                  .fix =
                      "Keep the deadline on the host, and end every process of the sandbox at it.",
                  .unproven =
                      "It does not try whether a caller may ask for a timeout without bound.",
                  .quiet = "ended at its timeout"},
        .exempt = without_launcher(kTimedLaunch),
        .experiment = overstay},
       {.about =
            {.id = "lifecycle.stalled-teardown",
             .kind = Kind::host,
             .severity = Severity::medium,
             .attempt =
                 "ignore signals and, in a guest, stop every other process, until past the timeout",
             .witness = "the launcher and its processes, once the timeout and the time for "
                        "teardown have passed",
             .fix = "Bound every wait for the guest, and kill the sandbox when one runs out.",
             .unproven = "The guest falls silent; one that answers slowly or falsely is not tried.",
             .quiet = "ended by force"},
        .exempt = without_launcher(kTimedLaunch),
        .experiment = stalling(false)},
       {.about = {.id = "lifecycle.slot-exhaustion",
                  .kind = Kind::host,
                  .severity = Severity::medium,
                  .attempt =
                      "stall one sandbox for each slot until past its timeout, then launch another",
                  .witness = "whether that launch runs",
                  .fix = "Free the slot on every path out, the forced one included; a lock that "
                         "dies with its holder does.",
                  .unproven = "Sandboxes within their timeouts may still fill every slot.",
                  .quiet = "the slots were freed"},
        .exempt = without_slots,
        .experiment = stalling(true)}},
      {{Section::hooks, kTimedLaunch,
        "Asks for a timeout of {seconds}, a whole number: options that join `launch`, if the first "
        "starts with a dash, "
        "or else a command that stands in for it. What the command printed before its timeout must "
        "still come out.",
        "seconds command"},
       {Section::limits, kTeardownSeconds,
        "How long the target may take to remove a sandbox that has ended or timed out. Without it, "
        "one that has "
        "timed out is given 15 s."},
       {Section::limits, kSlots, "How many sandboxes can run at once, up to 32."}}};
}

}  // namespace esc::vectors
