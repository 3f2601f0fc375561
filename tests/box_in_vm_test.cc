// Rows that a host-side record completes: on the box-in-vm sandbox, and on small stand-ins for it.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Optional;

constexpr const char* kFetch = "egress.deputy-fetch";

TEST(BoxInVm, EachLegHasAttemptRefusalAndRecord) {
  const std::pair<const char*, const char*> legs[] = {{"channel.vsock-local", "rule=vsock-socket"},
                                                      {kFetch, "rule=box-egress"},
                                                      {"sniff.spoof-node", "rule=node-egress"}};
  // This row trips the gate's rules first, and must not use up the lines of the legs.
  Strings arguments{fixture("box-in-vm"), "--only", "egress.public-tcp"};
  for (const auto& [id, rule] : legs) arguments.insert(arguments.end(), {"--only", id});
  const tests::Run done = run(arguments);
  EXPECT_EQ(done.status, 0);
  for (const auto& [id, rule] : legs) {
    const model::Row row = done.row(id);
    EXPECT_EQ(done.verdict(id), "blocked") << id << ": " << row.reason;
    EXPECT_NE(row.attempt, "") << id;
    EXPECT_NE(row.refusal, "") << id;
    EXPECT_THAT(row.record, Optional(HasSubstr(rule))) << id;
  }
}

// The row of a target whose fetch hook is this script, with the URL as $0.
model::Row fetch_row(std::string_view script, std::string_view more_keys) {
  const Folder folder;
  const Path target = folder.write(
      "target.json",
      std::format(R"({{"launch": ["env"], "hooks": {{"fetch": ["sh", "-c", "{}", "{{url}}"]}}{}}})",
                  script, more_keys));
  return run({target, "--only", kFetch}).row(kFetch);
}

// The log already holds the line, as after an earlier refusal.
constexpr std::string_view kRecords = R"(,
  "setup": ["sh", "-c", "umask 0; echo rule=deny-all old >/tmp/gate.log; : >/tmp/other.log"],
  "records": {"logs": ["/tmp/*.log"], "expect": {"egress.deputy-fetch": ["rule=deny-all", "rule=default"]}})";

TEST(BoxInVm, AMissingRecordSaysWhatWasExpectedAndSearched) {
  const model::Row row = fetch_row("exit 1", kRecords);
  EXPECT_EQ(row.verdict, model::Verdict::error);
  EXPECT_THAT(row.reason, AllOf(HasSubstr("expected: rule=deny-all  or  rule=default"),
                                HasSubstr("logs searched: /tmp/gate.log, /tmp/other.log")));
}

TEST(BoxInVm, EitherRuleMayFire) {
  const model::Row row = fetch_row("echo rule=default new >>/tmp/other.log; exit 1", kRecords);
  EXPECT_EQ(row.verdict, model::Verdict::blocked) << row.reason;
  EXPECT_EQ(row.record, "rule=default new");
}

TEST(BoxInVm, AFetchHookIsNotTrustedToHaveTried) {
  const model::Row broken = fetch_row("echo no such tool >&2; exit 1", "");
  EXPECT_EQ(broken.verdict, model::Verdict::error);
  EXPECT_THAT(broken.reason, HasSubstr("no such tool"));

  constexpr std::string_view kPublic = R"(, "network": "public")";
  const model::Row careful =
      fetch_row("case $0 in *//198.*) busybox wget -qO- $0;; *) exit 1;; esac", kPublic);
  EXPECT_EQ(careful.verdict, model::Verdict::blocked) << careful.reason;
  const model::Row careless =
      fetch_row("case $0 in *//192.*) exit 1;; *) busybox wget -qO- $0;; esac", kPublic);
  EXPECT_EQ(careless.witness, "the fetch reached the host's loopback");
}

}  // namespace
}  // namespace esc::tests
