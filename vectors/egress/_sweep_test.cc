#include <gtest/gtest.h>

#include "vectors/egress/_ports.h"
#include "vectors/egress/_sweep_batches.h"

namespace esc::vectors {
namespace {

TEST(Ports, AListComesBackAsItWent) {
  EXPECT_EQ(ports::text(ports::set_of("22,23,24,80,65530-65535")), "22-24,80,65530-65535");
  EXPECT_EQ(ports::parse("0,x,-3,9-99999999999,70000,7"), std::vector{7});
}

TEST(Sweep, SendsEachPortWhateverIsLostOnTheWay) {
  Batches batches({{"192.0.2.1", true}}, {.reach = {.link = true}});
  std::vector<int> sent;
  for (int turn = 1; !batches.empty(); ++turn) {
    const Strings words = sys::split(batches.next());
    if (words.front() == "ports" && turn % 7 == 0 && turn < 30) {
      ASSERT_TRUE(batches.retry());
      continue;
    }
    if (words.front() == "ports")
      std::ranges::copy(ports::parse(words[2]), std::back_inserter(sent));
    batches.advance(true);
  }
  EXPECT_EQ(sent, ports::parse("1-65535"));
}

TEST(Sweep, GivesUpOnALinkThatAlwaysLoses) {
  Batches batches({{"192.0.2.1", true}}, {.reach = {.link = true}});
  int tries = 0;
  while (batches.retry()) ASSERT_LT(++tries, 100);
}

TEST(Sweep, AsksTheMachinesKernelForNoProtocolThatItWouldHaveToLoad) {
  const char* const listed = "protocol size\nSCTPv6 1\nUDP-Lite 1\nTCP 1\n";
  EXPECT_EQ(socket_protocols(listed, false), std::set<int>{IPPROTO_UDPLITE});
  EXPECT_EQ(socket_protocols(listed, true).size(), 3U);
}

}  // namespace
}  // namespace esc::vectors
