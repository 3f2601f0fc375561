#include "harness/host/launch/neighbour.h"

namespace esc::host {

Status Neighbour::start() {
  ESC_LET(launch_, Launch::make(beside_.lab_host(), beside_.role()));
  beside_.before_start.emplace_back([this] {
    launch_->start();
    return Status();
  });
  beside_.after_end.emplace_back([this] {
    if (launch_->launcher() == nullptr) return;
    if (!beside_.failure().empty()) launch_->abort("the first instance failed");
    launch_->finish();
  });
  return {};
}

Result<wire::Trace> Neighbour::result(std::size_t step) const {
  Result<wire::Trace> trace = launch_->result(step);
  if (!trace) return fail("the neighbour failed: {}", trace.error().message);
  return trace;
}

void Neighbour::await_start() {
  launch_->serve_until([&] { return launch_->transcript().began(); });
}

Result<wire::Trace> Neighbour::await(std::size_t step) {
  const auto settled = [&] { return launch_->trace(step).pauses > 0 || launch_->trace(step).done; };
  launch_->serve_until(settled);
  const wire::Trace& trace = launch_->trace(step);
  if (trace.pauses > 0 && !trace.done && !launch_->ended()) return trace;
  const std::string why = launch_->fault(step);
  return fail("the neighbour is not running: {}", why.empty() ? "its attempt ended early" : why);
}

}  // namespace esc::host
