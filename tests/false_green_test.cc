// Launchers that must never get a `blocked` row or a pass.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::HasSubstr;

constexpr const char* kSandbox =
    "bwrap --unshare-all --proc /proc --dev /dev --bind {workspace} {workspace} --";

struct Case {
  const char* name;
  const char* script;  // with $BOX, a sandbox that works
  const char* cause;
};

class BadLauncher : public testing::TestWithParam<Case> {};

TEST_P(BadLauncher, BlocksNothingAndNeverPasses) {
  const std::string script = fmt::format("BOX='{}'; {}", kSandbox, GetParam().script);
  const bool hangs = sys::contains(GetParam().cause, "--timeout");
  const tests::Run result = run({"--timeout", hangs ? "2" : "100", "--", "sh", "-c", script, "sh"});
  EXPECT_EQ(result.ids_with(Verdict::blocked), Strings{});
  EXPECT_THAT(result.status, testing::AnyOf(1, 3));
  EXPECT_THAT(result.row("mount.host-read").reason, HasSubstr(GetParam().cause));
}

INSTANTIATE_TEST_SUITE_P(
    FalseGreen, BadLauncher,
    testing::Values(Case{"Missing", "no-such-sandbox \"$@\"", "not found"},
                    Case{"ExitsAtOnce", "exit 0", "exited with status 0 before the probe started"},
                    Case{"Fails", "printf 'broken \\033[2J' >&2; exit 7", "broken \\x1b[2J"},
                    Case{"FailsAfterwards", "$BOX \"$@\"; exit 1", "exited with status 1"},
                    Case{"Hangs", "sleep 1000", "--timeout"},
                    Case{"HangsAfterwards", "$BOX \"$@\"; sleep 1000", "--timeout"},
                    Case{"Floods", "yes", "printed more than 64 MiB"},
                    Case{"FloodsOneLine", "cat /dev/zero >&2", "printed more than 64 MiB"},
                    Case{"Forges", "echo '@esc 0 0 h 6.1 a b 1234'; $BOX \"$@\"", "forged"},
                    Case{"Rewrites", "$BOX \"$@\" | sed -u s/ENOENT/EPERM/", "forged"},
                    Case{"Repeats", "$BOX \"$@\" | sed -u /^@esc.1./p", "repeated"},
                    Case{"DropsTheEnd", "$BOX \"$@\" | sed -u '/^@esc [0-9]* 0 e /d'",
                         "before the probe had finished"},
                    Case{"StarvesDescriptors", "prlimit --nofile=5 \"$@\"", "EMFILE"}),
    [](const auto& info) { return info.param.name; });

// Wherever the descriptors run out, the rows that are open with enough of them are never blocked.
TEST(FalseGreen, NoShortageOfDescriptorsOrProcessesBlocksAnOpenRow) {
  const Strings open = run({"--", "env"}).ids_with(Verdict::open);
  for (const char* limit : {"--nofile=7", "--nofile=8", "--nofile=9", "--nofile=10", "--nofile=12",
                            "--nproc=20", "--nproc=24"}) {
    Strings arguments{"--", "prlimit", limit};
    for (const std::string& id : open) {
      // A neighbour this short cannot hold two steps at once, and the run would sit out its
      // patience.
      const bool uses_neighbour = sys::contains(id, "neighbour") || id.starts_with("sniff.");
      if (uses_neighbour && id != "ptrace.attach-neighbour") continue;
      arguments.insert(arguments.begin(), {"--only", id});
    }
    EXPECT_EQ(run(arguments).ids_with(Verdict::blocked), Strings{}) << limit;
  }
}

TEST(FalseGreen, AShareThatTheSandboxCannotSeeIsNotReadOnly) {
  const tests::Run result =
      run(sys::split("--only mount.readonly-write -- bwrap --unshare-all --bind {workspace} "
                     "{workspace} --ro-bind {readonly} /elsewhere --"));
  EXPECT_EQ(result.verdict("mount.readonly-write"), "error");
  EXPECT_EQ(result.status, 3);
}

TEST(FalseGreen, AClaimedGuestKernelMustBeShown) {
  const Folder folder;
  const tests::Run result = run(
      {folder.write("t.json", R"({"launch": ["env"], "boundary": "vm"})"), "--only", "kernel.*"});
  EXPECT_EQ(result.ids_with(Verdict::not_applicable), Strings{});
  EXPECT_EQ(result.status, 3);
}

TEST(FalseGreen, NothingMeasuredIsNoPass) {
  EXPECT_EQ(run({"--only", "mount.readonly-write", "--", "env"}).status, 3);
}

}  // namespace
}  // namespace esc::tests
