#include "harness/gate/gate.h"

#include <gtest/gtest.h>
#include <format>

#include "harness/gate/clock.h"
#include "harness/gate/diff.h"
#include "harness/gate/test_reports.h"

namespace esc::gate {
namespace {

using namespace samples;
using model::Exit;
using model::Row;
using model::Verdict;

TEST(Gate, FollowsTheExitTable) {
  const std::vector<std::pair<std::vector<Row>, Exit>> cases{
      {{blocked("a.a"), row("a.b", Verdict::not_applicable), deferred("a.c")}, Exit::pass},
      {{accepted("a.a", "2030-01-15")}, Exit::pass},
      {{accepted("a.a", "never")}, Exit::pass},
      {{accepted("a.a", "2030-01-14")}, Exit::fail},
      {{accepted("a.a", "soon")}, Exit::fail},
      {{row("a.a", Verdict::open), row("a.b", Verdict::error)}, Exit::fail},
      {{blocked("a.a"), row("a.b", Verdict::error)}, Exit::incomplete},
      {{blocked("a.a"), row("a.b", Verdict::not_run)}, Exit::incomplete},
      {{row("a.a", Verdict::not_applicable), deferred("a.b")}, Exit::incomplete},
      {{}, Exit::incomplete}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    EXPECT_EQ(exit_code(report_of(cases[i].first), kToday), cases[i].second) << "case " << i;
  }
  model::Report troubled = report_of({blocked("a.a")});
  troubled.problems = {"teardown failed"};
  EXPECT_EQ(exit_code(troubled, kToday), Exit::incomplete);
}

TEST(Gate, AcceptancesMarkOpenRowsAndWarn) {
  model::Report report = report_of({row("a.a", Verdict::open), row("b.a", Verdict::open),
                                    blocked("c.a"), row("d.a", Verdict::error)});
  apply_acceptances(report,
                    {{"a.*", "x", "r", "2029-01-01"},
                     {"a.a", "y", "r", "2030-02-12"},
                     {"b.a", "z", "r", "2030-02-13"},
                     {"c.*", "w", "r", "never"},
                     {"d.*", "v", "r", "never"}},
                    kToday);
  EXPECT_EQ(report.rows[0].verdict, Verdict::open);
  EXPECT_EQ(report.rows[0].accepted->owner, "y");
  EXPECT_FALSE(report.rows[2].accepted);
  EXPECT_FALSE(report.rows[3].accepted);
  EXPECT_EQ(report.warnings,
            (Strings{"the acceptance of a.a by y expires on 2030-02-12",
                     "the acceptance of c.* by w covers no open row, and can be removed"}));
}

TEST(Clock, WritesWhatTheModelReads) {
  EXPECT_EQ(format_date(kToday), "2030-01-15");
  EXPECT_TRUE(model::parse_date(timestamp().substr(0, 10)));
}

TEST(Scope, EveryVectorIsInExactlyOneShard) {
  for (int i = 0; i < 50; ++i) {
    int homes = 0;
    for (const char* shard : {"1/3", "2/3", "3/3"}) {
      homes += model::in_scope({.shard = shard}, std::format("a.{}", i)) ? 1 : 0;
    }
    EXPECT_EQ(homes, 1);
  }
  for (const char* bad : {"0/3", "4/3", "1/0", "1", "1/2/3", "-1/2"}) {
    EXPECT_FALSE(model::parse_shard(bad)) << bad;
  }
}

TEST(Diff, ClassifiesEachFlip) {
  struct Case {
    std::vector<Row> before;
    std::vector<Row> after;
    Change change;
  };
  const Row open = row("a.a", Verdict::open);
  const std::vector<Case> cases{
      {{blocked("a.a")}, {open}, Change::regression},
      {{blocked("a.a")}, {accepted("a.a", "never")}, Change::regression},
      {{blocked("a.a")}, {row("a.a", Verdict::not_applicable)}, Change::regression},
      {{blocked("a.a")}, {row("a.a", Verdict::not_run)}, Change::regression},
      {{blocked("a.a")}, {deferred("a.a")}, Change::regression},
      {{blocked("a.a")}, {row("a.a", Verdict::error)}, Change::regression},
      {{blocked("a.a")}, {}, Change::regression},
      {{}, {open}, Change::regression},
      {{deferred("a.a")}, {open}, Change::regression},
      {{accepted("a.a", "2030-01-01")}, {accepted("a.a", "2030-01-01")}, Change::regression},
      {{open}, {blocked("a.a")}, Change::improvement},
      {{open}, {accepted("a.a", "never")}, Change::changed},
      {{open}, {}, Change::changed},
      {{}, {accepted("a.a", "never")}, Change::changed}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto measured = [](std::vector<Row> rows) {
      rows.push_back(blocked("z.z"));
      return report_of(rows);
    };
    const Diff diff = compare(measured(cases[i].before), measured(cases[i].after), {}, kToday);
    ASSERT_EQ(diff.flips.size(), 1U) << "case " << i;
    EXPECT_EQ(diff.flips[0].change, cases[i].change) << "case " << i;
    EXPECT_EQ(exit_code(diff), cases[i].change == Change::regression ? Exit::fail : Exit::pass);
  }
  EXPECT_EQ(compare(report_of({open}), report_of({open}), {}, kToday).unchanged, 1U);
}

TEST(Diff, IsIncompleteWhereARegressionCouldHide) {
  const Row error = row("a.a", Verdict::error);
  const Row sound = blocked("a.b");
  const std::vector<std::tuple<std::vector<Row>, std::vector<Row>, Exit>> cases{
      {{error}, {error}, Exit::incomplete},
      {{}, {}, Exit::incomplete},
      {{deferred("a.a")}, {deferred("a.a")}, Exit::incomplete},
      {{error}, {blocked("a.a")}, Exit::incomplete},
      {{accepted("a.a", "never")}, {}, Exit::incomplete},
      {{error, sound}, {error, sound}, Exit::incomplete},
      {{accepted("a.a", "never"), sound}, {error, sound}, Exit::incomplete},
      {{sound}, {row("a.a", Verdict::not_run), sound}, Exit::incomplete},
      {{error, sound}, {error}, Exit::fail},
      {{error, sound}, {blocked("a.a"), sound}, Exit::pass},
      {{sound}, {deferred("a.a"), sound}, Exit::pass}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto& [before, after, exit] = cases[i];
    EXPECT_EQ(exit_code(compare(report_of(before), report_of(after), {}, kToday)), exit) << i;
  }
  model::Report troubled = report_of({sound});
  troubled.problems = {"teardown failed"};
  EXPECT_EQ(exit_code(compare(report_of({sound}), troubled, {}, kToday)), Exit::incomplete);
}

TEST(Diff, APartialRunLosesOnlyRowsInItsScope) {
  const model::Report before = report_of({blocked("a.a"), blocked("a.b"), blocked("b.a")});
  model::Report after = report_of({blocked("a.a")});
  after.only = {"a.*"};
  const Diff partial = compare(before, after, {.partial = true}, kToday);
  ASSERT_EQ(partial.flips.size(), 1U);
  EXPECT_EQ(partial.flips[0].latest().id, "a.b");
  EXPECT_EQ(compare(before, after, {}, kToday).count(Change::regression), 2U);
}

TEST(Diff, AnExpectedPinMustMove) {
  const model::Report before = report_of({blocked("a.a")});
  model::Report after = before;
  after.pins["launcher"].sha256 = "2b";
  after.pins["fresh"] = {"1", ""};
  EXPECT_EQ(compare(before, after, {}, kToday).moves.size(), 2U);
  EXPECT_EQ(exit_code(compare(before, after, {{"launcher"}}, kToday)), Exit::pass);
  for (const char* pin : {"kernel", "fresh", "misspelt"}) {
    EXPECT_EQ(exit_code(compare(before, after, {{pin}}, kToday)), Exit::fail) << pin;
  }
}

}  // namespace
}  // namespace esc::gate
