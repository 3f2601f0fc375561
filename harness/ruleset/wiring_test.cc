#include "harness/ruleset/wiring.h"

#include <gtest/gtest.h>

namespace esc::ruleset {
namespace {

TEST(Wiring, FindsTheInterfacesThatAFileNeeds) {
  EXPECT_EQ(required_interfaces(R"(define LAN = { br0, br1 }
      chain c { type filter hook ingress device "tap0" priority 0; iif != $LAN oif wan iifname x })"),
            (Strings{"tap0", "br0", "br1", "wan"}));
  EXPECT_EQ(required_interfaces(R"({"left": {"meta": {"key": "iif"}}, "right": {"set": ["a", "b"]}},
                                   {"left": {"meta": {"key": "oif"}}, "right": "c"})"),
            (Strings{"a", "b", "c"}));
  EXPECT_EQ(required_interfaces("iif ../x oif -h dev"), Strings());
}

TEST(Wiring, SaysWhatItGuessed) {
  const std::string listing = R"(log prefix "seen" iifname "tap*" oifname "ens3"
                                 ip saddr { 8.8.8.0/24, 172.16.5.0/24 } accept)";
  const Choice guess = choose_wiring(listing, {});
  EXPECT_EQ(guess.wiring.link, "tap0");
  EXPECT_EQ(guess.wiring.uplink, "ens3");
  EXPECT_EQ(guess.wiring.address, "172.16.5.2");
  EXPECT_TRUE(guess.guessed);
  EXPECT_TRUE(choose_wiring(listing, {.link = "tap3", .uplink = "ens3"}).guessed);
  EXPECT_FALSE(
      choose_wiring(listing, {.link = "tap3", .address = "10.0.0.2", .uplink = "ens3"}).guessed);
  EXPECT_FALSE(choose_wiring(R"(iif "lo" accept ip daddr 10.0.0.0/8 drop)", {}).guessed);
  EXPECT_TRUE(choose_wiring("ip6 saddr != 2001:db8::2 drop", {}).guessed6);
}

TEST(Wiring, TakesNothingThatIpWouldRefuse) {
  const Wiring wiring =
      choose_wiring(R"(iifname "tap*/x" comment "a 02:no:t-:a-:ma:c- b")", {}).wiring;
  EXPECT_EQ(wiring.link, "guest0");
  EXPECT_EQ(wiring.mac, choose_wiring("", {}).wiring.mac);
}

}  // namespace
}  // namespace esc::ruleset
