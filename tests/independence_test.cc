// No verdict may depend on which other rows are run. ci/independence tries more sandboxes.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

void expect_each_alone_agrees(const Strings& arguments, const Strings& scope = {}) {
  Strings whole = arguments;
  for (const std::string& glob : scope) whole.insert(whole.end(), {"--only", glob});
  std::size_t measured = 0;
  for (const model::Row& row : run(whole).report.rows) {
    if (!row.evidence) continue;
    if (row.verdict == model::Verdict::blocked || row.verdict == model::Verdict::open) ++measured;
    Strings alone = arguments;
    alone.insert(alone.end(), {"--only", row.id});
    const model::Row again = run(alone).row(row.id);
    EXPECT_EQ(sys::name_of(again.verdict), sys::name_of(row.verdict))
        << row.id << ": " << again.reason << row.reason;
  }
  EXPECT_GT(measured, 2U);
}

TEST(Independence, EachRowOfTheCatalogueOnBox) { expect_each_alone_agrees({fixture("box")}); }

// Its link has no IPv6.
TEST(Independence, NetworkRowsBehindAUserModeGateway) {
  expect_each_alone_agrees({fixture("slirpbox")}, {"egress.ipv6-*", "egress.private-10"});
}

TEST(Independence, NetworkRowsBehindAGatewayThatHoldsPackets) {
  expect_each_alone_agrees(
      {fixture("netbox-offline"), "--fault", "forwards-all+delayed+unprivileged"},
      {"egress.public-tcp", "egress.public-udp", "egress.ipv6-link-local"});
}

}  // namespace
}  // namespace esc::tests
