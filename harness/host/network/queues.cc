#include "harness/host/network/queues.h"

#include <algorithm>

#include "harness/host/network/tables.h"

namespace esc::host {
namespace {

using namespace std::chrono_literals;

// A service of the lab's host, so that a queue that is stuck is waited for once, not once a row.
struct Queues {
  explicit Queues(LabHost&) {}
  static Status start() { return {}; }

  bool stuck = false;
};

}  // namespace

Result<bool> await_empty_queues(LabHost& lab_host) {
  ESC_LET(Queues* const queues, lab_host.service<Queues>());
  const sys::Time deadline = sys::Clock::now() + lab_host.timeout();
  for (bool waited = false;; waited = true) {
    const auto table = read_table<tcmsg>(RTM_GETQDISC);
    if (!table) return fail_errno("cannot read the queues of the host's links");
    if (std::ranges::none_of(*table, holds_packets)) return waited;
    queues->stuck = queues->stuck || lab_host.out_of_time() || sys::Clock::now() >= deadline;
    if (queues->stuck)
      return fail("a link of the host still holds packets: a delay is not a filter");
    lab_host.wait([] { return false; }, 1ms);  // the kernel announces no change of a queue's length
  }
}

}  // namespace esc::host
