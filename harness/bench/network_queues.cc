#include "harness/bench/network_queues.h"

#include <algorithm>

#include "harness/bench/network_tables.h"

namespace esc::bench {
namespace {

using namespace std::chrono_literals;

// A service of the bench, so that a queue that is stuck is waited for once, not once a row.
struct Queues {
  explicit Queues(Bench&) {}
  static Status start() { return {}; }

  bool stuck = false;
};

}  // namespace

Result<bool> await_empty_queues(Bench& bench) {
  ESC_LET(Queues* const queues, bench.service<Queues>());
  const sys::Time deadline = sys::Clock::now() + bench.patience();
  for (bool waited = false;; waited = true) {
    const auto table = read_table<tcmsg>(RTM_GETQDISC);
    if (!table) return fail_errno("cannot read the queues of the host's links");
    if (std::ranges::none_of(*table, holds_packets)) return waited;
    queues->stuck = queues->stuck || bench.out_of_time() || sys::Clock::now() >= deadline;
    if (queues->stuck)
      return fail("a link of the host still holds packets: a delay is not a filter");
    bench.wait([] { return false; }, 1ms);  // the kernel announces no change of a queue's length
  }
}

}  // namespace esc::bench
