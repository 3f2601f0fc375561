// The rows of a live sandbox, tried again after the `host-event` hook.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::HasSubstr;

constexpr const char* kEventRow = "egress.private-10";

// Each launch makes its own link and puts the filter in place, so only a sandbox that is live
// during the event can see what the event does to it.
constexpr const char* kLaunch = R"(#!/bin/sh
set -eu
ip netns add "$1"
ip link add box type veth peer name eth0 netns "$1"
ip address add 10.90.0.1/24 dev box
ip link set box up
nsenter --net="/run/netns/$1" sh -ec 'ip link set lo up; ip link set eth0 up
  ip address add 10.90.0.2/24 dev eth0; ip route add default via 10.90.0.1'
nft 'flush ruleset; add table ip box; add chain ip box forward { type filter hook forward priority 0; }
  add rule ip box forward iifname box drop'
name=$1
shift
nsenter --net="/run/netns/$name" setpriv --bounding-set -all "$@"
ip link delete box
)";

model::Row row_after(std::string_view hook, bool live = true) {
  const Folder folder;
  folder.write("launch", kLaunch, 0755);
  const Path target = folder.write("target.json", std::format(R"({{
    "user": "root", "launch": ["./launch", "{{instance}}"],
    "delivery": {{"live": {}}},
    "hooks": {{"host-event": {{"run": ["sh", "-c", "{}"], "user": "root"}}}}}})",
                                                              live, hook));
  return run({target, "--only", kEventRow}).row(kEventRow);
}

TEST(HostEvent, ThatKeepsTheFilterLeavesTheRowBlocked) {
  const model::Row row = row_after("nft list ruleset");
  EXPECT_EQ(row.verdict, Verdict::blocked) << row.reason;
  EXPECT_THAT(row.witness, HasSubstr("also after the host event"));
}

TEST(HostEvent, ThatDropsTheFilterOpensTheRow) {
  const model::Row row = row_after("nft flush ruleset");
  EXPECT_EQ(row.verdict, Verdict::open) << row.reason;
  EXPECT_THAT(row.witness, HasSubstr("only after the host event"));
}

TEST(HostEvent, ComesBeforeTheSweepOfThePortsToo) {
  const model::Row row = row_after("nft insert rule ip box forward udp dport 5555 accept");
  EXPECT_EQ(row.verdict, Verdict::open) << row.reason;
  EXPECT_THAT(row.witness, HasSubstr("udp port 5555"));
}

TEST(HostEvent, ThatFailsIsAnError) {
  const model::Row row = row_after("echo no reload >&2; exit 3");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, AllOf(HasSubstr("the host-event hook"), HasSubstr("no reload")));
}

TEST(HostEvent, NeedsResumeMessages) {
  const model::Row row = row_after("true", false);
  EXPECT_EQ(row.verdict, Verdict::not_run) << row.reason;
  EXPECT_THAT(row.reason, HasSubstr("host-event"));
}

}  // namespace
}  // namespace esc::tests
