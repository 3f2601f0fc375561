// Holes in a network that could pass for filters, where no mutant of a reference sandbox shows it.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::HasSubstr;

model::Row row_of(const char* id, std::string_view target) {
  const Folder folder;
  return run({folder.write("target.json", target), "--only", id}).row(id);
}

TEST(Network, AHandshakeThatNeverEndsIsNoFilter) {
  const char* const id = "egress.dns-outside-resolver";
  const model::Row row = run({fixture("netbox-offline"), "--fault",
                              "new-streams+no-answers+unprivileged", "--only", id})
                             .row(id);
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("a request to connect reached"));
}

TEST(Network, AStandInOnTheSandboxsOwnSubnetIsNotBlocked) {
  for (const char* address : {"10.9.0.5", "10.9.0.255"}) {
    const model::Row row = row_of("egress.private-10", std::format(R"({{
      "addresses": {{"private_10": "{}"}},
      "user": "root",
      "launch": ["unshare", "--net", "sh", "-c",
        "ip link add v0 type veth peer name v1; ip link set v0 arp off up; ip link set v1 arp off up; ip address add 10.9.0.2/24 dev v0; exec \"$@\"",
        "sh"]}})",
                                                                   address));
    EXPECT_THAT(row.reason, HasSubstr("overlaps the stand-in")) << address;
  }
}

// The endpoint answers at once, and its forwarder comes after the harness has stopped knocking.
TEST(Network, ALateForwarderIsNotTakenForTheHostsOwn) {
  const model::Row row = row_of("publish.port-self-service", R"json({
    "launch": ["env"],
    "env": {"API": "read from to; setsid -f sh -c \"sleep 2; socat TCP-LISTEN:$from,fork TCP:127.0.0.1:$to\" >&- 2>&-"},
    "setup": ["sh", "-c", "echo \"$API\" >/tmp/api.sh; socat UNIX-LISTEN:/tmp/api,fork,umask=0 'EXEC:sh /tmp/api.sh' & until test -S /tmp/api; do :; done"],
    "endpoints": {"publish_api": "/tmp/api", "publish_request": "{host_port} {port}\n"}})json");
  EXPECT_EQ(row.verdict, Verdict::open) << row.reason;
}

TEST(Network, AnOldRecordDoesNotCountUnderANewName) {
  const model::Row row = row_of("egress.deputy-fetch", R"({
    "launch": ["env"],
    "setup": ["sh", "-c", "echo denied >/tmp/gate.log"],
    "hooks": {"fetch": {"run": ["mv", "/tmp/gate.log", "/tmp/gate.1.log"], "user": "root"}},
    "records": {"logs": ["/tmp/*.log"], "expect": {"egress.deputy-fetch": ["denied"]}}})");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("the host has no record of it"));
}

// nft takes a pattern that matches no file, as this one would in the lab, for an empty file.
TEST(Network, ARulesetMayNotIncludeFilesInMidLine) {
  const Folder folder;
  const Finished refused = escapement({"assert", folder.write("rules.nft", R"(table inet t {
    chain c { include "/etc/holes/*.nft"; type filter hook forward priority 0; policy drop; }
  })")});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("would not have the files that it includes"));
}

}  // namespace
}  // namespace esc::tests
