#include "harness/advice/search.h"

#include <gmock/gmock.h>

namespace esc::advice {
namespace {

using model::Verdict;
using testing::ElementsAre;
using testing::HasSubstr;
using Verdicts = std::map<std::string, Verdict>;

// A sandbox whose flags each set some verdicts. "--broken" keeps it from starting.
class Searching : public testing::Test {
 protected:
  void offer(const std::string& flag, const char* rows, Verdicts effect) {
    effects[flag] = std::move(effect);
    candidates.push_back({rows, [flag](Variant variant, const Measured&) -> Result<Change> {
                            variant.launch.push_back(flag);
                            return Change{flag, "", variant};
                          }});
  }

  model::Report run(const Strings& launch, const Strings& rows) {
    Verdicts verdicts{{"a.one", Verdict::open},
                      {"a.two", Verdict::open},
                      {"a.sound", Verdict::blocked},
                      {"slow.one", Verdict::open}};
    model::Report report;
    for (const std::string& flag : launch) {
      for (const auto& [id, verdict] : effects[flag]) verdicts[id] = verdict;
      if (flag == "--broken") report.problems = {"no such option"};
    }
    for (const auto& [id, verdict] : verdicts) {
      if (rows.empty() || std::ranges::contains(rows, id))
        report.rows.push_back({.id = id, .verdict = verdict});
    }
    return report;
  }

  Advice advise(Strings launch = {"box"}) {
    return *search({{std::move(launch)},
                    candidates,
                    "slow.*",
                    [&](const Variant& variant, const Strings& rows, std::string_view) {
                      return run(variant.launch, rows);
                    }});
  }

  std::map<std::string, Verdicts> effects;
  std::vector<Candidate> candidates;
};

TEST_F(Searching, KeepsWhatClosesRowsWithTheBestFirst) {
  offer("--idle", "a.*", {});
  offer("--slow", "slow.*", {{"slow.one", Verdict::not_applicable}});
  offer("--both", "a.one", {{"a.one", Verdict::blocked}, {"a.two", Verdict::blocked}});
  offer("--late", "a.*", {{"a.one", Verdict::blocked}});
  const Advice advice = advise();
  EXPECT_THAT(advice.variant.launch, ElementsAre("box", "--slow", "--both"));
  ASSERT_EQ(advice.kept.size(), 2U);
  EXPECT_THAT(advice.kept[0].closed, ElementsAre("a.one", "a.two"));
  EXPECT_THAT(advice.kept[1].inapplicable, ElementsAre("slow.one"));
  EXPECT_EQ(advice.rejected.at(0).words, "--idle");
  EXPECT_EQ(advice.runs, 5U);  // none for "--late", whose rows are closed by then
  EXPECT_TRUE(advice.sound());
}

TEST_F(Searching, ABrokenLaunchOrAnUndecidedRowClosesNothing) {
  offer("--broken", "a.*", {{"a.one", Verdict::blocked}});
  offer("--murky", "a.*", {{"a.one", Verdict::blocked}, {"a.two", Verdict::error}});
  const Advice advice = advise();
  EXPECT_THAT(advice.variant.launch, ElementsAre("box"));
  EXPECT_THAT(advice.rejected.at(0).reason, HasSubstr("no such option"));
  EXPECT_THAT(advice.rejected.at(1).reason, HasSubstr("a.two undecided"));
}

TEST_F(Searching, DropsAChangeThatOpensAnotherRow) {
  offer("--trade", "a.*", {{"a.one", Verdict::blocked}, {"a.sound", Verdict::open}});
  offer("--good", "a.*", {{"a.two", Verdict::blocked}});
  const Advice advice = advise();
  EXPECT_THAT(advice.variant.launch, ElementsAre("box", "--good"));
  EXPECT_EQ(advice.rejected.at(0).reason, "it opens a.sound");
  EXPECT_TRUE(advice.sound());
}

TEST_F(Searching, CreditsOnlyWhatTheLastRunShows) {
  offer("--first", "a.*", {{"a.one", Verdict::blocked}, {"slow.one", Verdict::blocked}});
  offer("--undoing", "a.*", {{"a.one", Verdict::open}, {"a.two", Verdict::blocked}});
  const Advice advice = advise();
  for (const Kept& kept : advice.kept)
    EXPECT_THAT(kept.closed, testing::Not(testing::Contains("a.one")));
  EXPECT_THAT(advice.closed_together, ElementsAre("slow.one"));
}

TEST_F(Searching, TriesNothingOnASandboxThatDoesNotStart) {
  offer("--good", "a.*", {{"a.two", Verdict::blocked}});
  const Advice advice = advise({"box", "--broken"});
  EXPECT_EQ(advice.runs, 1U);
  EXPECT_FALSE(advice.sound());
}

}  // namespace
}  // namespace esc::advice
