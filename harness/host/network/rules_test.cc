#include "harness/host/network/rules.h"

#include <gtest/gtest.h>

namespace esc::host {
namespace {

TEST(Rules, GiveThePortsOfListsRangesAndSets) {
  EXPECT_EQ(ports_named_in(R"(
    set admitted { type ipv4_addr . inet_service
      elements = { 10.0.0.1 . 7001,
                   10.0.0.2 . 7002 } }
    chain c { type filter hook input priority 10; policy drop;
      tcp dport { 22, 6000-6010 } counter packets 3 bytes 180 accept
      udp sport != 53 limit rate 5/second accept }
    -A FORWARD -p tcp -m multiport --dports 81,9000:9009 -j ACCEPT)"),
            (std::set{22, 53, 81, 6000, 6010, 7001, 7002, 9000, 9009}));
}

}  // namespace
}  // namespace esc::host
