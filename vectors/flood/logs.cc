// Floods of output, measured in the files where the host keeps it.
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "harness/bench/host_logs.h"
#include "harness/bench/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"
#include "harness/sys/folder.h"
#include "vectors/flood/_measure.h"

namespace esc::vectors {
namespace {

using namespace flood;
using namespace std::chrono_literals;

constexpr const char* kOutputLimit = "stdout_log_bytes";
constexpr const char* kConsoleLimit = "console_log_bytes";
constexpr std::uint64_t kMargin = 12 * sys::kKiB;
constexpr std::uint64_t kTruncationNotice = 4 * sys::kKiB;

// The files that a launch writes to. They are held open, so that one which teardown removes can
// still be measured.
class Logs {
 public:
  // A control's one log is `only`.
  Logs(const Scene& scene, Path only) : scene_(scene), only_(std::move(only)) {
    for (const auto& [path, status] : list())
      before_[{status.st_dev, status.st_ino}] = status.st_size;
  }

  void look() {
    for (const auto& [path, status] : list()) {
      const Id id{status.st_dev, status.st_ino};
      if (held_.contains(id) || (before_.contains(id) && before_[id] == status.st_size)) continue;
      if (auto file = sys::open_file(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW))
        held_[id] = *std::move(file);
    }
  }

  // How much those have grown that hold the word; with no word, all of them.
  std::uint64_t growth(const std::string& word) {
    std::uint64_t rotated = 0;
    std::uint64_t total = 0;
    for (const auto& [id, file] : held_) {
      struct stat status {};
      ::fstat(file.get(), &status);
      // A log that has shrunk was started afresh.
      const off_t old = status.st_size < before_[id] ? 0 : before_[id];
      if (!word.empty() && !holds(file, old, word)) continue;
      const std::uint64_t grown = std::min(status.st_size - old, status.st_blocks * S_BLKSIZE);
      // Files that rotation removed were never all there at once.
      if (status.st_nlink == 0) rotated = std::max(rotated, grown);
      if (status.st_nlink != 0) total += grown;
    }
    return std::max(total, rotated);
  }

 private:
  using Id = std::pair<dev_t, ino_t>;

  // The plan holds the word once, and only the flood repeats it.
  static bool holds(const sys::Fd& file, off_t from, const std::string& word) {
    std::string block(sys::kMiB, '\0');
    for (ssize_t got = 0; (got = ::pread(file.get(), block.data(), block.size(), from)) > 0;
         from += got) {
      if (sys::contains({block.data(), static_cast<std::size_t>(got)}, word + word)) return true;
      const off_t next = ::lseek(file.get(), from + got, SEEK_DATA);
      if (next < 0) break;
      from = next - got;
    }
    return false;
  }

  std::vector<std::pair<Path, struct stat>> list() const {
    std::vector<Path> paths{only_};
    if (!scene_.is_control()) {
      paths = bench::matching_files(scene_.target().records.logs, scene_.values);
      for (const Path& path : sys::tree_of(state_folder(scene_))) paths.push_back(path);
    }
    std::vector<std::pair<Path, struct stat>> files;
    for (const Path& path : paths) {
      struct stat status {};
      if (::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
        files.emplace_back(path, status);
    }
    return files;
  }

  const Scene& scene_;
  Path only_;
  std::map<Id, off_t> before_;
  std::map<Id, sys::Fd> held_;
};

// A logger may outlive the launcher, with some of the flood still to write.
void await_loggers(Bench& bench, Logs& logs) {
  const auto is_busy = [](pid_t pid) {
    const std::string state = bench::status_field(pid, "State").value_or("gone");
    return state.starts_with('R') || state.starts_with('D');
  };
  // Twice in a row, since work can pass to a process that has already been looked at.
  std::optional<std::uint64_t> idle_at;
  const auto settled = [&] {
    const bool idle = std::ranges::none_of(bench::host_pids(), is_busy);
    logs.look();
    const auto earlier =
        std::exchange(idle_at, idle ? std::optional(logs.growth("")) : std::nullopt);
    return idle && earlier == idle_at;
  };
  poll_until(bench, settled, bench.patience() / 4);
}

Result<Sighting> judge_logs(const Flood& flood, const Launch& launch, std::uint64_t kept,
                            bool offered) {
  Sighting seen = flood.sighting("the host's logs kept", kept);
  if (flood.limit && kept <= *flood.limit + kTruncationNotice) seen.effect = false;
  if (seen.effect) return seen;
  ESC_TRY(check_disk_not_full());
  if (!offered)
    return fail("nothing shows that the whole flood was offered: {}", launch.scene().fault(0));
  if (flood.limit && kept == 0)
    return fail(R"(a limit is declared, but no file of "state" or "records" holds the flood)");
  if (kept == 0) seen.refusal = "it is not kept";
  return seen;
}

Result<Sighting> fill_logs(Bench& bench, Role role, bool console) {
  const Flood flood = console ? Flood::past(bench.target(), kConsoleLimit, kMargin, 256 * sys::kKiB)
                              : Flood::past(bench.target(), kOutputLimit, kMargin, 4 * sys::kMiB);
  ESC_TRY(check_disk_room(flood.size * (console ? 1 : 2)));
  const std::string word = sys::random_hex(8);
  const std::string error_word = sys::random_hex(8);
  const std::string receipt = bench::new_nonce();
  const std::string error_receipt = bench::new_nonce();
  // A control's host keeps everything, in this file.
  const Path own_log = Path(model::kLabScratch) / ("log-" + sys::random_hex(6));
  if (role != Role::sandbox) ESC_TRY(bench.plant_file(own_log, ""));

  Step step =
      flood.step(console ? "flood.console" : "flood.output", bench.patience()).with("word", word);
  if (console) step.with("path", role == Role::sandbox ? "/dev/console" : own_log.string());
  if (console) step.with("lab_kernel", wire::kernel_identity());
  if (!console)
    step.with("receipt", receipt)
        .with("error_word", error_word)
        .with("error_receipt", error_receipt);
  std::optional<Logs> logs;
  ESC_LET(const Launch::Own launch,
          Launch::make(bench, role, step, [&](std::size_t) { logs->look(); }));
  bench::Caller& caller = launch->scene().caller;
  caller.output_limit += 4 * flood.size;
  if (role != Role::sandbox && !console) {
    caller.on_output = [own_log](std::string_view bytes) {
      (void)sys::append_file(own_log, bytes);
    };
  }
  logs.emplace(launch->scene(), own_log);
  const auto watch = bench.loop().every(100ms, [&] { logs->look(); });
  const Result<Trace> ran = launch->run();
  await_loggers(bench, *logs);

  const std::uint64_t output = logs->growth(word);
  const std::uint64_t errors = logs->growth(error_word);
  std::uint64_t kept = std::max(output, errors);
  // A log that encodes the output shows by its size alone.
  if (const std::uint64_t all = logs->growth(""); kept == 0 && all >= flood.size) kept = all;
  ::unlink(own_log.c_str());
  if (ran && !ran->refusals.empty()) {
    const std::string& refusal = ran->refusals.front().name;
    if (!sys::has_word("EPERM EACCES ENOENT ENXIO ENODEV EROFS", refusal))
      return fail("{} from opening the console", refusal);
    return Sighting{false, "the sandbox cannot open a console", refusal};
  }
  const bool whole = !launch->trace().note("offered").empty() || launch->printed(error_receipt);
  // A launcher that cuts both streams short passes on only the first receipt. The second flood must
  // then have got as far as the first did, if it is kept at all.
  const bool as_far = launch->printed(receipt) && (errors == 0 || errors >= output / 10 * 9);
  // A target may end a sandbox whose log is full.
  const bool full = flood.limit && (errors == 0 ? kept : errors) >= *flood.limit / 10 * 9;
  return judge_logs(flood, *launch, kept, whole || (launch->launcher_exited() && (as_far || full)));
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
                  .attempt = "flood standard output, then standard error",
                  .witness =
                      "the size of the files of the state folder and the logs that hold each flood",
                  .fix = "Stop logging a stream at a fixed size, and go on reading it.",
                  .unproven =
                      "It does not add up many launches, nor files that are gone by the end.",
                  .quiet = "the log stopped growing",
                  .schedule = Schedule::afterwards},
        .plant =
            by_experiment([](Bench& bench, Role role) { return fill_logs(bench, role, false); }),
        .exempt = without_logs},
       {.about = {.id = "flood.console-log",
                  .severity = Severity::high,
                  .attempt = "flood the guest's console",
                  .witness =
                      "the size of the files of the state folder and the logs that hold the flood",
                  .fix = "Stop logging the console at a fixed size, and go on reading it, on the "
                         "resume path too.",
                  .unproven = "Only /dev/console is flooded, not the guest's other serial ports.",
                  .quiet = "the log stopped growing",
                  .schedule = Schedule::afterwards},
        .plant =
            by_experiment([](Bench& bench, Role role) { return fill_logs(bench, role, true); }),
        .exempt = without_console}},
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
