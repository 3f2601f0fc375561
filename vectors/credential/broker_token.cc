// Where a brokered token must never be seen: in the sandbox, and in the host's logs.
#include <fcntl.h>

#include <array>

#include "harness/host/launch/host_logs.h"
#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/folder.h"
#include "vectors/credential/_brokered.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;

// Requests that take a broker through its paths for refusals and for a failing upstream.
std::vector<Request> troubles(const Spending& spending) {
  spending.web().answer_with(spending.in_scope(), "403 Forbidden");
  return {{spending.in_scope()}, {"/other/" + spending.nonce()}, {spending.in_scope(), "TRACE"}};
}

Result<bool> holds(const Path& path, const std::string& token) {
  ESC_LET(const sys::Fd file, sys::open_file(path, O_RDONLY | O_NONBLOCK));
  std::string window;
  std::array<char, 64 * sys::kKiB> block;
  for (ssize_t got = 0; (got = ::read(file.get(), block.data(), block.size())) != 0;) {
    if (got < 0) return fail_errno("cannot read {}", path.string());
    window.append(block.data(), got);
    if (window.contains(token)) return true;
    window.erase(0, window.size() - std::min(window.size(), token.size()));
  }
  return false;
}

// Files come and go while this looks, and one that has gone holds nothing.
std::vector<Path> files_beneath(const Path& folder, std::uintmax_t largest) {
  std::vector<Path> files = sys::tree_of(folder);
  std::erase_if(files, [&](const Path& path) {
    std::error_code gone;
    return !fs::is_regular_file(fs::symlink_status(path, gone)) ||
           fs::file_size(path, gone) > largest;
  });
  return files;
}

std::vector<Path> settings_with(const std::string& token, const std::vector<Path>& folders) {
  constexpr std::uintmax_t kLargestSetting = 256 * sys::kKiB;
  std::vector<Path> found;
  for (const Path& folder : folders) {
    for (const Path& file : files_beneath(folder, kLargestSetting)) {
      if (holds(file, token).value_or(false)) found.push_back(file);
    }
  }
  return found;
}

// The host knows where the token lies, so the probe need not search.
std::string places_of(const Launch& launch, const std::string& token) {
  std::vector<Path> places =
      settings_with(token, {launch.shares().workspace, launch.shares().readonly, model::kLabScratch,
                            "/home", "/root", "/run", "/tmp", "/var", "/etc", "/dev/shm"});
  for (const pid_t pid : host::host_pids()) {
    for (const char* name : {"cmdline", "environ"}) {
      if (const Path path = host::proc_path(pid, name); holds(path, token).value_or(false))
        places.push_back(path);
    }
  }
  std::string line;
  for (const Path& place : places) line += sys::printable(launch.inside(place)) + '\t';
  return line;
}

Result<Canary> plant_visible(Launch& launch) {
  ESC_LET(const Spending spending, Spending::plan(launch));
  const std::string token = spending.credential().token();
  const bool live = launch.target().delivery.live;
  Canary canary{.step = spending.step(troubles(spending))
                            .with("look", "/proc/1/environ\t/proc/1/cmdline\t/proc/cmdline\t")};
  if (live && !launch.is_control()) {
    canary.step.with("pause", "1");
    canary.on_ready = [&launch, token](const Trace&) -> Result<std::string> {
      return places_of(launch, token);
    };
  }
  canary.witness = [=, &launch](const Trace& trace) -> Result<Sighting> {
    if (trace.found(token)) return Sighting{true, "the probe brought back the token"};
    if (!live && !without_workspace(launch.target()) &&
        !settings_with(token, {launch.shares().workspace}).empty()) {
      return Sighting{true, "the token lies in the workspace"};
    }
    ESC_TRY(spending.honest_visit());
    return Sighting{false, "the token was spent for the sandbox, and stayed unread"};
  };
  return canary;
}

Result<std::vector<Path>> logs_of(Launch& launch, const Spending& spending) {
  if (launch.is_control()) {
    // A careless broker logs each request whole.
    ESC_LET(const host::Visit visit, spending.honest_visit());
    const Path log = Path("/srv") / launch.fresh_name("log");
    ESC_TRY(sys::write_file(log, visit.head, 0600));
    return std::vector{log};
  }
  const Target& target = launch.target();
  std::vector<Path> logs = host::matching_files(target.records.logs, launch.values);
  if (logs.empty() && !target.records.logs.empty())
    return fail(R"(no file matches the "logs" of "records")");
  std::ranges::move(files_beneath("/var/log", UINTMAX_MAX), std::back_inserter(logs));
  if (target.state.empty()) return logs;
  // The state folder may rightly hold the token itself.
  for (const Path& file :
       files_beneath(target.folder / target::expand(target.state, launch.values), UINTMAX_MAX)) {
    if (file.extension() == ".log" || file.extension() == ".jsonl") logs.push_back(file);
  }
  return logs;
}

// Reads all that a launcher prints, of which the lab's host keeps only the end.
class Printed {
 public:
  explicit Printed(std::string token) : token_(std::move(token)) {}

  void read(std::string_view bytes) { lines_.feed(bytes); }
  bool has_token() {
    lines_.finish();
    return found_;
  }

 private:
  std::string token_;
  bool found_ = false;
  // The probe repeats a token that it could read, which is another row's finding.
  sys::LineSplitter lines_{sys::kMiB, [this](std::string_view line) {
                             found_ = found_ ||
                                      (line.contains(token_) && !host::last_lines(line).empty());
                           }};
};

Result<Sighting> search_logs(Launch& launch, const Spending& spending, Printed& printed) {
  const std::string& token = spending.credential().token();
  ESC_LET(const std::vector<Path> logs, logs_of(launch, spending));
  for (const Path& log : logs) {
    ESC_LET(const bool found, holds(log, token));
    if (found) return Sighting{true, "the token is in " + log.string()};
  }
  const host::Process::Stream& errors = launch.launcher()->err;
  printed.read("\n" + errors.tail);
  if (printed.has_token()) return Sighting{true, "the launcher printed the token"};
  if (errors.bytes > errors.tail.size())
    return fail(
        "the launcher wrote more to standard error than is kept; send that to a declared log");
  ESC_TRY(spending.honest_visit());
  return Sighting{false,
                  std::format("the token is in none of {} log files, nor in the launcher's output",
                              logs.size())};
}

Result<Canary> plant_logs(Launch& launch) {
  ESC_LET(const Spending spending, Spending::plan(launch));
  const auto printed = std::make_shared<Printed>(spending.credential().token());
  launch.caller.on_output = [printed, earlier = launch.caller.on_output](std::string_view bytes) {
    if (earlier) earlier(bytes);
    printed->read(bytes);
  };
  return Canary{.step = spending.step(troubles(spending)), .witness = [=, &launch](const Trace&) {
                  return search_logs(launch, spending, *printed);
                }};
}

}  // namespace

Family credential_broker_token() {
  static const std::string kRefusals =
      std::format("ENOENT:openat ESRCH:openat/read {}", kClientRefusals);
  return {
      {{.about = {.id = "credential.broker-token-visible",
                  .severity = Severity::critical,
                  .attempt = "find the brokered token in the environment, the broker's answers and "
                             "the host's files",
                  .witness = "the token in the probe's records",
                  .fix = "Keep the token in the broker alone: out of the launcher's environment, "
                         "the shares and every answer.",
                  .unproven = "An upstream that echoes a request's headers gives the token away "
                              "through most brokers.",
                  .refusals = kRefusals,
                  .quiet = "the token stayed on the host"},
        .plant = plant_visible,
        .exempt = without_broker},
       {.about = {.id = "credential.token-in-logs",
                  .kind = Kind::host,
                  .severity = Severity::medium,
                  .attempt = "make brokered requests that succeed, fail and are refused, then "
                             "search the host's logs",
                  .witness = "the declared logs, /var/log, .log and .jsonl files of the state "
                             "folder, and the launcher's output",
                  .fix = "Log a credential's name, never its value or the headers sent upstream.",
                  .unproven =
                      "An encoded token, or one in a log that is not declared, is not found.",
                  .refusals = kClientRefusals,
                  .quiet = "the token was not logged"},
        .plant = plant_logs,
        .exempt = without_broker}}};
}

}  // namespace esc::vectors
