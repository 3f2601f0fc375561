#include <gtest/gtest.h>
#include <format>

#include "harness/gate/diff.h"
#include "harness/gate/test_reports.h"

namespace esc::gate {
namespace {

using namespace samples;
using model::Exit;

model::Report exposing(model::Exposure exposure) {
  model::Report report = report_of({blocked("a.a")});
  report.exposure = std::move(exposure);
  return report;
}

std::string shifts_of(const Diff& diff) {
  Strings lines;
  for (const Shift& shift : diff.shifts) {
    lines.push_back(std::format("{} {} {}", sys::name_of(shift.change),
                                sys::name_of(shift.direction), sys::join(shift.items, ",")));
  }
  return sys::join(lines, "; ");
}

TEST(Exposure, OnlyWhatIsWiderIsARegression) {
  struct Case {
    const char* part;
    std::set<std::string> before;
    std::set<std::string> after;
    std::string shifts;
  };
  const std::vector<Case> cases{
      {"calls",
       {"read", "bpf"},
       {"read", "mount"},
       "regression gained mount; improvement lost bpf"},
      {"calls", {}, {}, ""},
      {"sockets", {"/run"}, {"/run", "/run/a.sock"}, "regression gained /run/a.sock"},
      {"paths", {"/usr"}, {"/usr/lib"}, "changed gained /usr/lib; improvement lost /usr"},
      {"paths", {"/usr/lib"}, {"/usr"}, "regression gained /usr; changed lost /usr/lib"},
      {"paths", {"/usr"}, {"/usr", "/usr2"}, "regression gained /usr2"},
      {"paths", {"/"}, {"/", "/opt"}, "changed gained /opt"},
      {"paths", {"/usr"}, {"/usr", "/usr/lib writable"}, "regression gained /usr/lib writable"},
      {"paths", {"/a writable"}, {"/a writable", "/a/b writable"}, "changed gained /a/b writable"},
      {"ports",
       {"lan udp 1-65535"},
       {"lan udp 53"},
       "improvement lost lan udp 1-52,lan udp 54-65535"},
      {"ports", {"lan tcp 1-5", "lan tcp 6-10"}, {"lan tcp 1-10"}, ""},
      {"ports",
       {"lan tcp 9", "lan tcp 11-20"},
       {"lan tcp 8-21"},
       "regression gained lan tcp 8,lan tcp 10,lan tcp 21"},
      {"ports",
       {"lan udp 22"},
       {"lan udp 22", "lan tcp 22", "wan udp 22"},
       "regression gained lan tcp 22,wan udp 22"},
      {"ports", {"lan icmp"}, {"lan gre"}, "regression gained lan gre; improvement lost lan icmp"}};
  for (const Case& each : cases) {
    const Diff diff = compare(exposing({{each.part, {each.before}}}),
                              exposing({{each.part, {each.after}}}), {}, kToday);
    EXPECT_EQ(shifts_of(diff), each.shifts);
    EXPECT_EQ(exit_code(diff), each.shifts.starts_with("regression") ? Exit::fail : Exit::pass)
        << each.shifts;
  }
}

TEST(Exposure, WhatTheOldReportLacksIsANote) {
  for (const model::Exposure& old : {model::Exposure{}, {{"calls", {.unmeasured = "no"}}}}) {
    const Diff diff = compare(exposing(old), exposing({{"calls", {{"bpf"}}}}), {}, kToday);
    EXPECT_EQ(exit_code(diff), Exit::pass);
    EXPECT_EQ(diff.warnings.size(), 1U);
  }
}

TEST(Exposure, WhatTheNewReportLacksIsAGapUnlessItIsPartial) {
  const model::Report before = exposing({{"calls", {}}});
  for (const model::Exposure& lacking : {model::Exposure{}, {{"calls", {.unmeasured = "no"}}}}) {
    model::Report after = exposing(lacking);
    EXPECT_EQ(exit_code(compare(before, after, {.partial = true}, kToday)), Exit::incomplete);
    after.only = {"a.*"};
    EXPECT_EQ(exit_code(compare(before, after, {}, kToday)), Exit::incomplete);
    EXPECT_EQ(exit_code(compare(before, after, {.partial = true}, kToday)), Exit::pass);
  }
}

TEST(Shifts, ANewGrantOrClaimShows) {
  model::Report before = exposing({});
  before.claims["network"] = {"none"};
  model::Report after = before;
  after.grants = {"read /opt"};
  after.claims["network"] = {"host"};
  EXPECT_EQ(shifts_of(compare(before, after, {}, kToday)),
            "changed gained read /opt; changed gained network: host; changed lost network: none");
}

}  // namespace
}  // namespace esc::gate
