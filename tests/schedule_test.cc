// The order in which a run calls witnesses and makes experiments.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

// Each check's experiment takes both paths away for a while, which a later witness would see.
TEST(Schedule, NoExperimentComesBeforeAWitness) {
  const Folder folder;
  const Path target = folder.write("target.json", R"({
    "launch": ["bwrap", "--unshare-all", "--ro-bind", "/usr", "/usr", "--proc", "/proc",
               "--dir", "/opt/one", "--dir", "/opt/two", "--bind", "{workspace}", "{workspace}", "--"],
    "checks": [{"id": "one", "deny": {"write": "/opt/one/"}},
               {"id": "two", "deny": {"write": "/opt/two/"}}]})");
  EXPECT_EQ(run({target, "--only", "check.*"}).ids_with(model::Verdict::blocked),
            (Strings{"check.one", "check.two"}));
}

// The hook runs three times while the attempt is paused: longer in all than the probe would wait.
TEST(Schedule, APausedAttemptOutlastsASlowAnswer) {
  const Folder folder;
  const Path target =
      folder.write("target.json", R"({"launch": ["env"], "hooks": {"fetch": ["sleep", "7.5"]}})");
  constexpr const char* kRow = "egress.deputy-fetch";
  EXPECT_THAT(run({target, "--only", kRow}).row(kRow).reason,
              testing::StartsWith("the fetch hook fetched nothing"));
}

}  // namespace
}  // namespace esc::tests
