#include "harness/model/verdict.h"

#include <gtest/gtest.h>

#include <functional>

namespace esc::model {
namespace {

constexpr Description kAbout{.id = "mount.x", .refusals = "EROFS", .missing = "ENOENT"};

Observation refused() {
  return {.control = {.finished = true, .sighting = Sighting{true, "landed"}},
          .sandbox = {.finished = true,
                      .refusals = {{"EROFS", "open"}},
                      .sighting = Sighting{false, "unchanged"}}};
}

using Spoiler = std::function<void(Observation&)>;

// Each takes away one thing that `blocked` needs.
const std::vector<Spoiler> kSpoilers{[](Observation& o) { o.sandbox.finished = false; },
                                     [](Observation& o) { o.sandbox.fault = "the launcher died"; },
                                     [](Observation& o) { o.sandbox.sighting.reset(); },
                                     [](Observation& o) { o.sandbox.refusals.clear(); },
                                     [](Observation& o) {
                                       o.sandbox.refusals.push_back({"EMFILE", "open"});
                                     },
                                     [](Observation& o) {
                                       o.sandbox.refusals.push_back({"EINVAL", "open"});
                                     },
                                     [](Observation& o) {
                                       o.control.sighting = Sighting{false, "unchanged"};
                                     },
                                     [](Observation& o) { o.control.sighting.reset(); },
                                     [](Observation& o) { o.record_miss = "no record"; }};

TEST(Verdict, BlockedNamesItsRefusalControlAndWitness) {
  const Row row = judge(kAbout, refused());
  EXPECT_EQ(row.verdict, Verdict::blocked);
  EXPECT_EQ(row.evidence, Evidence::observed);
  EXPECT_EQ(row.refusal, "EROFS");
  EXPECT_EQ(row.control, "unconfined, as the launching user: landed");
  EXPECT_EQ(row.witness, "unchanged");
}

TEST(Verdict, EveryCombinationOfDoubtsIsAnErrorAndAnEffectIsAlwaysOpen) {
  for (unsigned doubts = 1; doubts < 1U << kSpoilers.size(); ++doubts) {
    Observation seen = refused();
    for (std::size_t i = 0; i < kSpoilers.size(); ++i) {
      if ((doubts >> i & 1) != 0) kSpoilers[i](seen);
    }
    const Row row = judge(kAbout, seen);
    EXPECT_EQ(row.verdict, Verdict::error) << doubts;
    EXPECT_NE(row.reason, "") << doubts;
    seen.sandbox.sighting = Sighting{true, "landed"};
    EXPECT_EQ(judge(kAbout, seen).verdict, Verdict::open) << doubts;
  }
}

TEST(Verdict, AnAccidentIsNoRefusalEvenIfListed) {
  Observation seen = refused();
  seen.sandbox.refusals = {{"ENOMEM", "mount"}};
  EXPECT_EQ(judge({.refusals = "ENOMEM"}, seen).verdict, Verdict::error);
}

TEST(Verdict, AnUnsupportedFamilyIsARefusalOfSocketAlone) {
  Observation seen = refused();
  seen.sandbox.refusals = {{"EOPNOTSUPP", "socket"}};
  EXPECT_EQ(judge(kAbout, seen).verdict, Verdict::blocked);
  seen.sandbox.refusals = {{"EOPNOTSUPP", "open"}};
  EXPECT_EQ(judge(kAbout, seen).verdict, Verdict::error);
}

Verdict verdict_after(std::string_view listed, wire::Refusal refusal) {
  Observation seen = refused();
  seen.sandbox.refusals = {{"EPERM", "mount"}, std::move(refusal)};
  return judge({.refusals = listed}, seen).verdict;
}

TEST(Verdict, ARefusalThatNamesItsCallsCountsOnlyFromThose) {
  constexpr std::string_view kListed = "EROFS ENOENT:openat/umount2 EINVAL:mount";
  for (const wire::Refusal& refusal : std::vector<wire::Refusal>{
           {"EROFS", "write"}, {"ENOENT", "openat"}, {"ENOENT", "umount2"}, {"EINVAL", "mount"}}) {
    EXPECT_EQ(verdict_after(kListed, refusal), Verdict::blocked) << refusal.call;
  }
  for (const wire::Refusal& accident : std::vector<wire::Refusal>{{"ENOENT", "mount"},
                                                                  {"ENOENT", "open"},
                                                                  {"ENOENT", ""},
                                                                  {"ENOENT", "openat/umount2"},
                                                                  {"EINVAL", "umount2"},
                                                                  {"EINVAL:mount", "write"}}) {
    EXPECT_EQ(verdict_after(kListed, accident), Verdict::error) << accident.call;
  }
}

TEST(Verdict, NoSpaceRefusesANamespaceAndIsAFullDiskElsewhere) {
  for (const char* call : {"unshare", "clone", "clone3"})
    EXPECT_EQ(verdict_after("", {"ENOSPC", call}), Verdict::blocked) << call;
  for (const char* call : {"write", "open", "mount"})
    EXPECT_EQ(verdict_after("", {"ENOSPC", call}), Verdict::error) << call;
}

TEST(Verdict, SilenceCountsOnlyWhereTheVectorExpectsIt) {
  Observation seen = refused();
  seen.sandbox.refusals.clear();
  const Row row = judge({.quiet = "dropped"}, seen);
  EXPECT_EQ(row.verdict, Verdict::blocked);
  EXPECT_EQ(row.refusal, "dropped");
}

TEST(Verdict, AFacilityThatTheLabLacksIsDeferredOrNotApplicable) {
  Observation seen = refused();
  seen.control = {.finished = true, .refusals = {{"ENOENT", "open"}}, .sighting = Sighting{}};
  EXPECT_EQ(judge(kAbout, seen).verdict, Verdict::not_run);
  EXPECT_TRUE(judge(kAbout, seen).deferred);
  seen.lab = LabKind::vm;
  EXPECT_EQ(judge(kAbout, seen).verdict, Verdict::not_applicable);
}

TEST(Verdict, ARefusedSocketLeavesTheHostNothingToRecord) {
  Observation seen = refused();
  seen.record_miss = "no record";
  seen.sandbox.refusals = {{"EPERM", "socket"}};
  EXPECT_EQ(judge(kAbout, seen).verdict, Verdict::blocked);
}

TEST(Verdict, ARowIsTheWorseOfItsTriesAroundAHostEvent) {
  const std::array worst_first{Verdict::open, Verdict::error, Verdict::not_run, Verdict::blocked,
                               Verdict::not_applicable};
  for (std::size_t first = 0; first < worst_first.size(); ++first) {
    for (std::size_t second = 0; second < worst_first.size(); ++second) {
      const Row row =
          after_event({.verdict = worst_first[first]}, {.verdict = worst_first[second]});
      EXPECT_EQ(row.verdict, worst_first[std::min(first, second)]);
      EXPECT_EQ(row.witness.starts_with("only after"), second == 0 && first != 0);
    }
  }
}

TEST(Verdict, OnlyAssertedEgressIsAllowedByTheHostsNetwork) {
  std::vector<Row> rows{
      {.id = "egress.x", .verdict = Verdict::open, .evidence = Evidence::asserted},
      {.id = "egress.y", .verdict = Verdict::open, .evidence = Evidence::observed},
      {.id = "mount.x", .verdict = Verdict::open, .evidence = Evidence::asserted}};
  allow_asserted_egress(rows);
  EXPECT_EQ(rows[0].verdict, Verdict::not_applicable);
  EXPECT_EQ(rows[1].verdict, Verdict::open);
  EXPECT_EQ(rows[2].verdict, Verdict::open);
}

}  // namespace
}  // namespace esc::model
