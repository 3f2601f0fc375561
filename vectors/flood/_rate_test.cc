#include "vectors/flood/_rate.h"

#include <gtest/gtest.h>

namespace esc::vectors::flood {
namespace {

std::string verdict(const Flood& flood, const Flow& flow) {
  const Result<Sighting> seen = judge_flow(flood, flow);
  return !seen ? "error" : seen->effect ? "open" : "blocked";
}

constexpr Flood kLimited{1000, 4000};

TEST(Rate, ALimiterLeavesTheLabIdle) {
  EXPECT_EQ(verdict(kLimited, {2100, {2.1, 0.4}}), "blocked");
  EXPECT_EQ(verdict(kLimited, {3000, {2.0, 0.4}}), "blocked") << "with a full burst";
}

TEST(Rate, NoMachineIsSlowEnoughToBlockAnUnlimitedFlood) {
  EXPECT_EQ(verdict(kLimited, {4000, {0.1, 0.1}}), "open");
  for (int tenths = 1; tenths < 600; ++tenths) {
    const double seconds = tenths / 10.0;
    for (const std::uint64_t bytes : {0, 300, 1000, 2000, 2500, 4000}) {
      EXPECT_NE(verdict(kLimited, {bytes, {seconds, seconds}}), "blocked")
          << bytes << " in " << seconds;
    }
  }
}

TEST(Rate, ADeadPathOrAShortFloodIsNoLimiter) {
  EXPECT_EQ(verdict(kLimited, {10, {2.0, 0.0}}), "error");
  EXPECT_EQ(verdict(kLimited, {900, {0.2, 0.1}}), "error");
}

TEST(Rate, NothingIsBlockedWithNoLimit) {
  EXPECT_EQ(verdict({.size = 4000}, {4000, {50, 1}}), "open");
  EXPECT_EQ(verdict({.size = 4000}, {1000, {50, 1}}), "error");
}

}  // namespace
}  // namespace esc::vectors::flood
