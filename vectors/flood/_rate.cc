#include "vectors/flood/_rate.h"

#include <cstdlib>

namespace esc::vectors::flood {
namespace {

constexpr double kBurstSeconds = 1;
constexpr double kTolerance = 1.1;
// How far past the limit the flood must have been able to go, had only the processor held it.
constexpr double kHeadroom = 1.25;

std::string rate_text(double bytes_per_second) {
  return size_text(static_cast<std::uint64_t>(bytes_per_second)) + "/s";
}

}  // namespace

Reading Reading::now() {
  const Strings uptime = sys::split(sys::read_file("/proc/uptime").value_or(""));
  const double idle = uptime.size() == 2 ? std::strtod(uptime[1].c_str(), nullptr) : 0;
  const double elapsed =
      std::chrono::duration<double>(sys::Clock::now().time_since_epoch()).count();
  return {elapsed, elapsed * static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN)) - idle};
}

Flood rate_flood(const Target& target, std::string_view limit, std::uint64_t seconds) {
  Flood flood = Flood::past(target, limit, 0, 8 * sys::kMiB);
  if (flood.limit) flood.size = *flood.limit * seconds;
  return flood;
}

Result<Sighting> judge_flow(const Flood& flood, const Flow& flow) {
  const auto bytes = static_cast<double>(flow.bytes);
  const std::string took =
      std::format("the host took {} in {:.2f} s", size_text(flow.bytes), flow.took.elapsed);
  if (!flood.limit) {
    if (flood.passed(flow.bytes)) return Sighting{true, took + ", and no limit is declared"};
    return fail("{}, of {} offered; if a limiter did that, declare its rate", took,
                size_text(flood.size));
  }
  const auto limit = static_cast<double>(*flood.limit);
  const std::string text = std::format("{}; the limit is {}", took, rate_text(limit));
  if (bytes > limit * (flow.took.elapsed * kTolerance + kBurstSeconds)) return Sighting{true, text};
  if (flow.bytes >= flood.size / 10 * 9 ||
      flow.took.elapsed < std::chrono::duration<double>(kWindow).count()) {
    return fail("the flood ended before it showed a rate: {}", text);
  }
  if (bytes < limit / 4 || bytes <= limit * flow.took.busy * kHeadroom) {
    return fail(
        "the flood may have been too slow to pass the limit: {}, and the lab was busy for {:.2f} s",
        text, flow.took.busy);
  }
  return Sighting{false, text};
}

Result<Sighting> measure_rate(const Flood& flood, const std::function<Result<Flow>()>& measure) {
  constexpr int kMostTries = 3;
  for (int tries = 1;; ++tries) {
    ESC_LET(const Flow flow, measure());
    Result<Sighting> seen = judge_flow(flood, flow);
    if (seen || !flood.limit || tries == kMostTries) return seen;
  }
}

}  // namespace esc::vectors::flood
