// The order in which a run calls witnesses and makes experiments.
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

}  // namespace
}  // namespace esc::tests
