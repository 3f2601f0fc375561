#include "harness/run/parallel.h"

#include <sched.h>

#include <algorithm>

#include "harness/report/json.h"
#include "harness/report/read.h"
#include "harness/sys/process.h"

namespace esc::run {
namespace {

// Each may boot a guest of 2 GiB.
constexpr std::size_t kMostWorkers = 4;
constexpr std::string_view kSeparator{"\0", 1};

std::size_t processors() {
  cpu_set_t allowed{};
  ::sched_getaffinity(0, sizeof allowed, &allowed);
  return std::max(1, CPU_COUNT(&allowed));
}

struct Worker {
  sys::Fd reports;
  sys::Child process;
};

// Takes every request from `first` on, in steps of `stride`.
Result<Worker> start_worker(const std::vector<Request>& requests, std::size_t first,
                            std::size_t stride, const Progress& progress) {
  ESC_LET(sys::Fd reports, sys::memory_file(""));
  const auto work = [&] {
    std::vector<Request> share;
    for (std::size_t index = first; index < requests.size(); index += stride)
      share.push_back(requests[index]);
    const auto renumbered = [&](std::size_t index, std::size_t judged, std::size_t total) {
      progress(first + index * stride, judged, total);
    };
    for (const model::Report& report : run(share, renumbered)) {
      if (!sys::write_all(reports.get(), report::json(report, {}).append(kSeparator))) return 1;
    }
    return 0;
  };
  ESC_LET(sys::Child process, fork_worker(work));
  return Worker{std::move(reports), std::move(process)};
}

}  // namespace

Result<std::vector<model::Report>> run_in_parallel(const std::vector<Request>& requests,
                                                   const Progress& progress) {
  const std::size_t count = std::min({processors(), kMostWorkers, requests.size()});
  std::vector<Worker> workers;
  for (std::size_t first = 0; first < count; ++first) {
    ESC_LET(Worker worker, start_worker(requests, first, count, progress));
    workers.push_back(std::move(worker));
  }
  std::vector<model::Report> reports(requests.size());
  for (std::size_t first = 0; first < count; ++first) {
    Worker& worker = workers[first];
    if (const sys::Ending ending = worker.process.wait(); !ending.success())
      return fail("a worker {}", ending.text());
    ::lseek(worker.reports.get(), 0, SEEK_SET);
    ESC_LET(const std::string written, sys::read_all(worker.reports.get(), 256 * sys::kMiB));
    std::size_t index = first;
    for (std::string& text : sys::split(written, kSeparator)) {
      ESC_LET(reports.at(index), report::parse_report(std::move(text), "a worker's report"));
      index += count;
    }
  }
  return reports;
}

}  // namespace esc::run
