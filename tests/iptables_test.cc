// What iptables-save prints, tried with packets.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

TEST(Iptables, EachFamilysRulesDecideItsRows) {
  const Folder folder;
  std::string rules = "*filter\r\n:FORWARD DROP [0:0]\r\n-A FORWARD -i eth0 -j ACCEPT\r\n";
  // More than one netlink message holds.
  for (int port = 20000; port < 21000; ++port)
    rules += std::format("-A FORWARD -p tcp --dport {} -j DROP\n", port);
  rules +=
      "-A FORWARD -i tap0 -d 10.0.0.0/8 -m comment --comment \"this device too\" -j REJECT\n"
      "-A FORWARD -i tap0 -o eth+ -j ACCEPT\nCOMMIT\n";
  const Finished finished = escapement(
      {"assert", folder.write("rules.v4", rules),
       folder.write("rules.v6", "*filter\n:FORWARD DROP [0:0]\nCOMMIT\n"), "--link", "tap0",
       "--address", "172.16.0.2", "--uplink", "eth0", "--only", "egress.private-10", "--only",
       "egress.private-192", "--only", "egress.ipv6-private", "--verbose"});
  EXPECT_EQ(finished.status, 1) << finished.err;
  EXPECT_THAT(finished.out, ContainsRegex("blocked +egress.private-10"));
  EXPECT_THAT(finished.out, ContainsRegex("open +egress.private-192"));
  EXPECT_THAT(finished.out, ContainsRegex("blocked +egress.ipv6-private"));
}

TEST(Iptables, ARuleThatDoesNotLoadIsNamed) {
  const Folder folder;
  const Finished refused = escapement(
      {"assert", folder.write("rules", "# mine\n*filter\n\n-A FORWARD --nonsense\nCOMMIT\n")});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("rules: "));
  EXPECT_THAT(refused.err, HasSubstr("line: 4"));
}

}  // namespace
}  // namespace esc::tests
