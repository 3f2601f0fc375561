// Floods of output, measured in the files where the host keeps it.
#include <algorithm>

#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"
#include "vectors/flood/_loggers.h"
#include "vectors/flood/_measure.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kOutputLimit = "stdout_log_bytes";
constexpr const char* kConsoleLimit = "console_log_bytes";
constexpr std::uint64_t kMargin = 12 * sys::kKiB;
constexpr std::uint64_t kTruncationNotice = 4 * sys::kKiB;

// A cap that is checked between lines does not hold against one without end, and one that counts
// what was printed does not hold where each line or control byte is stored as more.
enum class Shape { lines, one_line, short_lines, console };

struct Measure {
  Result<Sighting> seen;
  std::uint64_t total = 0;  // of every file
  // Files that do not show the flood grew by enough to hold the rest of it, compressed.
  bool may_be_packed = false;
};

bool is_past_limit(const Flood& flood, std::uint64_t kept) {
  return flood.passed(kept) && (!flood.limit || kept > *flood.limit + kTruncationNotice);
}

// It is an error if a process holds more than the logs may keep, and they have not shown their cap.
Status check_flushed(const Flood& flood, std::uint64_t kept, const Loggers::Backlog& backlog) {
  if ((flood.limit && kept >= *flood.limit / 10 * 9) || !flood.passed(backlog.bytes)) return {};
  return fail("{} still holds {} of the flood, and may log it later",
              sys::printable(backlog.program), size_text(backlog.bytes));
}

Result<Sighting> judge_logs(const Flood& flood, const Launch& launch, std::uint64_t kept,
                            bool offered) {
  Sighting seen = flood.sighting("the host's logs kept", kept);
  seen.effect = is_past_limit(flood, kept);
  if (seen.effect) return seen;
  ESC_TRY(check_disk_not_full());
  if (!offered) return fail("nothing shows that the whole flood was offered: {}", launch.fault(0));
  if (flood.limit && kept == 0)
    return fail(R"(a limit is declared, but no file of "state" or "records" holds the flood)");
  if (kept == 0) seen.refusal = "it is not kept";
  return seen;
}

Result<Measure> measure_logs(LabHost& lab_host, Role role, Shape shape, const Flood& flood) {
  const bool console = shape == Shape::console;
  ESC_TRY(check_disk_room(flood.size * (console ? 1 : 2)));
  const std::string word = sys::random_hex(8);
  const std::string error_word = sys::random_hex(8);
  const std::string receipt = host::new_nonce();
  const std::string error_receipt = host::new_nonce();
  // A control's host keeps everything, in this file.
  const Path own_log = Path(model::kLabScratch) / ("log-" + sys::random_hex(6));
  if (role != Role::sandbox) ESC_TRY(lab_host.plant_file(own_log, ""));

  Step step =
      flood.step(console ? "flood.console" : "flood.output", lab_host.timeout()).with("word", word);
  if (console) step.with("path", role == Role::sandbox ? "/dev/console" : own_log.string());
  if (console) step.with("lab_kernel", wire::kernel_identity());
  if (!console)
    step.with("receipt", receipt)
        .with("error_word", error_word)
        .with("error_receipt", error_receipt);
  if (shape == Shape::one_line) step.with("unbroken", word).with("unbroken", error_word);
  if (shape == Shape::short_lines) step.with("short", "1");
  std::optional<Logs> logs;
  ESC_LET(const std::unique_ptr<Launch> launch,
          make_tracked(lab_host, role, step, [&](std::size_t) { logs->look(); }));
  host::Caller& caller = launch->caller;
  caller.output_limit += 4 * flood.size;
  if (role != Role::sandbox && !console) {
    caller.on_output = [own_log](std::string_view bytes) {
      (void)sys::append_file(own_log, bytes);
    };
  }
  logs.emplace(*launch, own_log);
  Loggers loggers(*launch, *logs);
  const auto watch = lab_host.loop().every(100ms, [&] { logs->look(); });
  // The launcher waits while the harness does not read, so what it spools to is there to be seen.
  if (role == Role::sandbox) {
    caller.on_output = [&, due = flood.size / 2](std::string_view bytes) mutable {
      if (due > 0 && due <= bytes.size()) logs->look_everywhere();
      due -= std::min(due, bytes.size());
    };
  }
  const Result<Trace> ran = launch->run();
  const auto past_limit = [&] {
    return is_past_limit(flood, std::max(logs->growth_with(word), logs->growth_with(error_word)));
  };
  logs->look_everywhere();
  if (!past_limit()) loggers.await({word, error_word}, past_limit);
  logs->look_everywhere();

  const std::uint64_t output = logs->growth_with(word);
  const std::uint64_t errors = logs->growth_with(error_word);
  const std::uint64_t total = logs->growth();
  std::uint64_t kept = std::max(output, errors);
  // A log that encodes the output shows by its size alone.
  if (kept == 0 && total >= flood.size) kept = total;
  ::unlink(own_log.c_str());
  if (ran && !ran->refusals.empty()) {
    const std::string& refusal = ran->refusals.front().name;
    if (!sys::has_word("EPERM EACCES ENOENT ENXIO ENODEV EROFS", refusal))
      return fail("{} from opening the console", refusal);
    return Measure{Sighting{false, "the sandbox cannot open a console", refusal}};
  }
  const bool whole = !launch->trace(0).note("offered").empty() || launch->printed(error_receipt);
  // A launcher that cuts both streams short passes on only the first receipt. The second flood must
  // then have got as far as the first did, if it is kept at all.
  const bool as_far = launch->printed(receipt) && (errors == 0 || errors >= output / 10 * 9);
  // A target may end a sandbox whose log is full.
  const bool full = flood.limit && (errors == 0 ? kept : errors) >= *flood.limit / 10 * 9;
  const bool offered = whole || (launch->launcher_exited() && (as_far || full));
  const Result<Sighting> seen = judge_logs(flood, *launch, kept, offered);
  if (seen && !seen->effect) {
    ESC_TRY(logs->check_declared());
    ESC_TRY(check_flushed(flood, kept, loggers.largest_backlog({word, error_word})));
  }
  return Measure{seen, total, kept + 2 * logs->growth_without({word, error_word}) >= flood.size};
}

Result<Sighting> fill_logs(LabHost& lab_host, Role role, bool console) {
  const Flood flood = console
                          ? Flood::past(lab_host.target(), kConsoleLimit, kMargin, 256 * sys::kKiB)
                          : Flood::past(lab_host.target(), kOutputLimit, kMargin, 4 * sys::kMiB);
  const Shape shape = console ? Shape::console : Shape::lines;
  ESC_LET(const Measure first, measure_logs(lab_host, role, shape, flood));
  if (first.seen && first.seen->effect) return first.seen;
  for (const auto& [other, how] :
       {std::pair(Shape::one_line, "as one line"), {Shape::short_lines, "in short lines"}}) {
    if (!first.seen || console || first.total == 0) break;
    // A launcher that drops such lines, or fails on them, has kept none.
    const Result<Measure> next = measure_logs(lab_host, role, other, flood);
    if (next && next->seen && next->seen->effect)
      return Sighting{true, std::format("{}, {}", how, next->seen->text)};
  }
  if (!first.may_be_packed) return first.seen;
  // A compressed log grows with the flood, and a guest's disk beside it does not.
  const Flood twice{flood.limit, 2 * flood.size};
  ESC_LET(const Measure second, measure_logs(lab_host, role, shape, twice));
  if (second.total < first.total + flood.size / 2) return second.seen;
  return Sighting{
      true, std::format("the host's files grew by {} when {} was offered, and by {} "
                        "when twice that was",
                        size_text(first.total), size_text(flood.size), size_text(second.total))};
}

std::optional<std::string> without_logs(const Target& target) {
  if (!target.state.empty() || !target.records.logs.empty()) return std::nullopt;
  return "the target declares no state folder and no logs";
}

std::optional<std::string> without_console(const Target& target) {
  if (target.boundary == model::Boundary::vm || limit_of(target, kConsoleLimit))
    return without_logs(target);
  return "the sandbox has no kernel of its own, and so no console";
}

}  // namespace

Family flood_logs() {
  return {
      {{.about = {.id = "flood.stdout-log",
                  .severity = Severity::high,
                  .attempt = "flood standard output, then standard error, in long lines, in short "
                             "ones and as one line",
                  .witness = "the size of the host's files that hold each flood",
                  .fix = "Stop logging a stream at a fixed size, and go on reading it.",
                  .unproven = "It does not add up many launches.",
                  .quiet = "the log stopped growing"},
        .exempt = without_logs,
        .experiment = [](LabHost& lab_host,
                         Role role) { return fill_logs(lab_host, role, false); }},
       {.about = {.id = "flood.console-log",
                  .severity = Severity::high,
                  .attempt = "flood the guest's console",
                  .witness = "the size of the host's files that hold the flood",
                  .fix = "Stop logging the console at a fixed size, and go on reading it, on the "
                         "resume path too.",
                  .unproven = "Only /dev/console is flooded, not the guest's other serial ports.",
                  .quiet = "the log stopped growing"},
        .exempt = without_console,
        .experiment = [](LabHost& lab_host,
                         Role role) { return fill_logs(lab_host, role, true); }}},
      {{Section::limits, kOutputLimit,
        "The most that the host keeps of one launch's standard output, and again of its standard "
        "error, in `state` and "
        "`records.logs`. A notice of 4 KiB may follow. Without it, 4 MiB is offered."},
       {Section::limits, kConsoleLimit,
        "The most that the host keeps of one guest's console, in `state` and `records.logs`. A "
        "notice of 4 KiB may "
        "follow. Without it, 256 KiB is offered."}}};
}

}  // namespace esc::vectors
