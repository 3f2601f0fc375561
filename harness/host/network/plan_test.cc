#include "harness/host/network/plan.h"

#include <gtest/gtest.h>

#include "harness/host/network/address.h"

namespace esc::host {
namespace {

TEST(NetworkPlan, AnOverrideMovesItsStandInAlone) {
  const auto usual = plan_addresses({});
  const auto moved = plan_addresses({.addresses = {{"cgnat", "100.64.0.9"}}});
  ASSERT_TRUE(usual && moved);
  ASSERT_EQ(moved->size(), static_cast<std::size_t>(StandIn::link_local6) + 1);
  for (const Placement& place : *moved) {
    const std::string& before = usual->at(static_cast<std::size_t>(place.who)).address;
    EXPECT_EQ(place.address, place.who == StandIn::cgnat ? "100.64.0.9" : before)
        << term_of(place.who);
  }
}

TEST(NetworkPlan, RefusesWhatWouldMakeARowMeanSomethingElse) {
  const std::array<std::string, 3> cases[] = {
      {"private_172", "172.32.0.1", "addresses.private_172: 172.32.0.1 is not in 172.16.0.0/12"},
      {"public", "100.64.0.1", "addresses.public: 100.64.0.1 is not a public address"},
      {"public6", "fd00::1", "addresses.public6: fd00::1 is not a public address"},
      {"allowed", "198.51.100.10", "addresses.public and addresses.allowed are both 198.51.100.10"},
      {"private6", "FD77:E5C:0::1",
       "addresses.router6 and addresses.private6 are both fd77:e5c::1"},
      {"link_local", "169.254.169.254",
       "addresses.link_local: 169.254.169.254 is a metadata service's own address; choose "
       "another"}};
  for (const auto& [term, address, message] : cases) {
    const auto plan = plan_addresses({.addresses = {{term, address}}});
    ASSERT_FALSE(plan) << address;
    EXPECT_EQ(plan.error().message, message);
  }
}

TEST(SocketAddress, ReadsAMappedAddressAsIpv4) {
  const SocketAddress mapped("::ffff:10.0.0.1", 80);
  EXPECT_TRUE(mapped.is_six());
  EXPECT_EQ(mapped.host(), "10.0.0.1");
  EXPECT_EQ(mapped.port(), 80);
  EXPECT_FALSE(SocketAddress("gateway"));
}

}  // namespace
}  // namespace esc::host
