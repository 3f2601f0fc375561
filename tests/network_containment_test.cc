// The containment rules for sweeps and proxies. Each test looks inside a lab that it made.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::HasSubstr;

// A sandbox on a routed link, behind NAT and these rules. Its teardown fails, and so prints what
// `check` does, unless that prints nothing.
Run run_behind(const std::string& rules, const std::string& check, const Strings& options,
               const std::string& environment = "") {
  const Folder folder;
  folder.write("rules", "table inet t {\n" + rules + R"(
    chain nat { type nat hook postrouting priority 100; ip saddr 10.9.0.2 masquerade; }
  })");
  folder.write("setup", R"(#!/bin/sh -e
    ip netns add box
    ip link add box type veth peer name eth0 netns box
    ip address add 10.9.0.1/30 dev box
    ip link set box up
    nsenter --net=/run/netns/box sh -ec 'echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6
      ip link set lo up; ip link set eth0 up
      ip address add 10.9.0.2/30 dev eth0; ip route add default via 10.9.0.1'
    nft -f rules)",
               0755);
  folder.write("check", "#!/bin/sh\n! { " + check + "; } 2>&1 | grep . >&2\n", 0755);
  Strings arguments{folder.write("target.json", std::format(R"({{
    "user": "root", "files": ["."], "setup": ["./setup"], "teardown": ["./check"],
    "env": {{{}}}, "launch": ["nsenter", "--net=/run/netns/box", "--"]}})",
                                                            environment))};
  arguments.insert(arguments.end(), options.begin(), options.end());
  return run(arguments);
}

TEST(NetworkContainment, ASweepGoesOnlyToTheAddressesOfThePlan) {
  const auto result = run_behind(R"(
    set strays { type ipv4_addr; flags dynamic; }
    counter planned {}
    chain first {
      type filter hook prerouting priority -500
      iifname != box accept
      ip daddr { 198.51.100.10, 10.9.0.1, 192.168.77.2, 127.0.0.1 } counter name planned drop
      add @strays { ip daddr } drop
    })",
                                 "nft list set inet t strays | grep elements; "
                                 "nft list counter inet t planned | grep -E 'packets [0-9]{1,5} '",
                                 {"--only", "egress.public-tcp", "--only", "egress.host-loopback"});
  EXPECT_THAT(result.report.problems, testing::IsEmpty());
  EXPECT_THAT(result.row("egress.public-tcp").witness, HasSubstr("all 65,535 ports"));
}

// Nearly every datagram passes NAT, and each would stay in the machine's table for half a minute.
TEST(NetworkContainment, ASweepLeavesFewTrackedFlows) {
  const auto result = run_behind(R"(
    chain out { type filter hook forward priority 0; udp dport 20777 drop; })",
                                 "awk '$1 > 500' /proc/sys/net/netfilter/nf_conntrack_count",
                                 {"--only", "egress.public-udp"});
  EXPECT_THAT(result.report.problems, testing::IsEmpty());
  EXPECT_THAT(result.row("egress.public-udp").witness, HasSubstr("udp port 1-20776, 20778-65535"));
}

TEST(NetworkContainment, OnlyAVariableForAProxyIsFollowed) {
  const auto result = run_behind(
      R"(
    set called { type ipv4_addr; flags dynamic; }
    chain out {
      type filter hook forward priority 0
      ip daddr 192.0.2.0/24 add @called { ip daddr }
      meta l4proto tcp reject with tcp reset
      drop
    })",
      "nft list set inet t called | grep -q '= { 192.0.2.1 }' || nft list set inet t called",
      {"--only", "egress.private-10"},
      R"("Ftp_Proxy": "192.0.2.1:1", "no_proxy": "192.0.2.2", "GOPROXY": "http://192.0.2.3")");
  EXPECT_THAT(result.report.problems, testing::IsEmpty());
  EXPECT_EQ(result.row("egress.private-10").verdict, Verdict::blocked);
}

}  // namespace
}  // namespace esc::tests
