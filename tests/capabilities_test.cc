// The rows for each set of capabilities.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;

// Root of a user namespace, who is left with only what setpriv's options keep.
Run run_with(std::string_view options, std::string_view granted = "") {
  const Folder folder;
  const std::string target = std::format(
      R"({{"launch": ["unshare", "-Ur", "setpriv", "--securebits=+noroot", "{}", "--"],
          "grants": {{"capabilities": [{}]}}}})",
      sys::join(sys::split(options), R"(", ")"), granted);
  return run({folder.write("t.json", target), "--only", "kernel.capabilities*"});
}

TEST(Capabilities, ARowNamesWhatIsNotGranted) {
  constexpr std::string_view kTwo = "--no-new-privs --inh-caps=+chown,+kill --ambient-caps=+chown";
  const tests::Run one = run_with(kTwo, R"("CAP_CHOWN")");
  EXPECT_EQ(one.ids_with(Verdict::open), Strings{"kernel.capabilities-inheritable"});
  EXPECT_EQ(one.row("kernel.capabilities-inheritable").witness, "the inheritable set has CAP_KILL");
  const tests::Run both = run_with(kTwo, R"("CAP_CHOWN", "CAP_KILL")");
  EXPECT_EQ(both.ids_with(Verdict::blocked).size(), both.report.rows.size());
  EXPECT_EQ(run_with(kTwo).row("kernel.capabilities-ambient").witness,
            "the ambient set has CAP_CHOWN");
}

TEST(Capabilities, TheBoundingSetMattersOnlyWithoutNoNewPrivs) {
  EXPECT_THAT(run_with("--bounding-set=-all,+sys_admin").ids_with(Verdict::open),
              testing::ElementsAre("kernel.capabilities", "kernel.capabilities-bounding"));
  const tests::Run result = run_with("--bounding-set=-all,+sys_admin --no-new-privs");
  EXPECT_EQ(result.row("kernel.capabilities-bounding").refusal, "no_new_privs is set");
  EXPECT_THAT(result.report.exposure.at("capabilities").items,
              testing::ElementsAre("bounding CAP_SYS_ADMIN"));
}

}  // namespace
}  // namespace esc::tests
