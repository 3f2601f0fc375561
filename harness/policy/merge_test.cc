#include "harness/policy/merge.h"

#include "harness/policy/testing.h"

namespace esc::policy {
namespace {

using model::Verdict;

TEST(Merge, LayersCloseRoutesTogether) {
  const auto merged = [](const Strings& texts, std::optional<model::Boundary> boundary = {}) {
    std::vector<Assertion> files;
    for (const std::string& text : texts) files.push_back(must_read(text));
    return merge_layers(files, boundary);
  };
  expect_verdicts(merged({denying(R"("mount")"), denying(R"("fsopen")")}),
                  "blocked: mount.new-filesystem open: kernel.bpf");
  expect_verdicts(
      merged({denying(R"("kexec_file_load")"), whole_config("# CONFIG_KEXEC is not set")}),
      "blocked: kernel.kexec");
  expect_verdicts(merged({"{}", R"({"defaultAction": "SCMP_ACT_TRACE"})"}), "not-run: kernel.bpf");
  // The VMM's filter does not confine the guest, and two kernels are not layers.
  const std::string vmm =
      sys::read_file(seed("firecracker_filter/firecracker-filter.json")).value_or("");
  expect_verdicts(merged({"{}", vmm}), "open: kernel.bpf blocked: host.vmm-seccomp");
  expect_verdicts(merged({whole_config("# CONFIG_KEYS is not set"), "CONFIG_KEYS=y"}),
                  "open: kernel.keyctl");
  const std::string kernel = whole_config("# CONFIG_KEYS is not set\n# CONFIG_VMGENID is not set");
  expect_verdicts(merged({kernel}, model::Boundary::vm),
                  "not-run: kernel.keyctl open: lifecycle.entropy-reuse");
  expect_verdicts(merged({kernel}, model::Boundary::process),
                  "blocked: kernel.keyctl none: lifecycle.entropy-reuse");
}

TEST(Merge, LiveRowsOutrankAssertedOnes) {
  const Place place("f", 1, "rule");
  const auto merged = [](const Ruling& ruling, Verdict live) {
    std::vector<model::Row> rows{
        {.id = "a.b", .verdict = live, .deferred = live == Verdict::not_run}};
    EXPECT_TRUE(merge_into_rows({{ruling, "a.b"}}, {"a.b"}, rows));
    return rows.front();
  };
  const model::Row filled = merged(place.blocks("EPERM"), Verdict::not_run);
  EXPECT_EQ(filled.verdict, Verdict::blocked);
  EXPECT_EQ(filled.evidence, model::Evidence::asserted);
  EXPECT_FALSE(filled.deferred);
  EXPECT_TRUE(merged(place.leaves("why"), Verdict::not_run).deferred);
  for (const Verdict live : {Verdict::open, Verdict::error, Verdict::not_applicable}) {
    EXPECT_EQ(merged(place.blocks("EPERM"), live).verdict, live);
  }
  EXPECT_EQ(merged(place.blocks("EPERM"), Verdict::open).disagreement,
            "f:1 (rule) refuses this (EPERM)");
  EXPECT_EQ(merged(place.allows("a capability could"), Verdict::blocked).disagreement, "");
  EXPECT_EQ(merged(place.grants(), Verdict::blocked).disagreement, "f:1 (rule) allows this");
}

TEST(Merge, AFindingForNoRowOfTheCatalogueIsAnError) {
  const std::vector<Finding> findings{{Place("f", 1, "rule").allows(), "a.b"}};
  std::vector<model::Row> none_selected;
  EXPECT_TRUE(merge_into_rows(findings, {"a.b"}, none_selected));
  const Status status = merge_into_rows(findings, {"a.c"}, none_selected);
  ASSERT_FALSE(status);
  EXPECT_EQ(status.error().message,
            R"(f:1 (rule) decides "a.b", which is no row of the catalogue)");
}

}  // namespace
}  // namespace esc::policy
