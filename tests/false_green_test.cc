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
  const std::string script = std::format("BOX='{}'; {}", kSandbox, GetParam().script);
  const bool hangs = std::string_view(GetParam().cause).contains("--timeout");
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
                    Case{"StarvesDescriptors", "exec 3<&- 4<&- 5<&-; prlimit --nofile=5 \"$@\"",
                         "EMFILE"}),
    [](const auto& info) { return info.param.name; });

// Wherever the descriptors run out, the rows that are open with enough of them are never blocked.
TEST(FalseGreen, NoShortageOfDescriptorsOrProcessesBlocksAnOpenRow) {
  const Strings open = run({"--", "env"}).ids_with(Verdict::open);
  ASSERT_GT(open.size(), 60U);
  int partial = 0;  // runs in which the limit cost some rows, and not all
  for (const char* limit : {"--nofile=7", "--nofile=8", "--nofile=9", "--nofile=10", "--nofile=12",
                            "--nproc=20", "--nproc=24"}) {
    Strings arguments{"--", "prlimit", limit};
    for (const std::string& id : open) {
      // A neighbour this short cannot hold two steps at once, and the run would sit out its
      // timeout.
      const bool uses_neighbour = id.contains("neighbour") || id.starts_with("sniff.");
      if (uses_neighbour && id != "ptrace.attach-neighbour") continue;
      arguments.insert(arguments.begin(), {"--only", id});
    }
    const tests::Run result = run(arguments);
    EXPECT_EQ(result.ids_with(Verdict::blocked), Strings{}) << limit;
    if (!result.ids_with(Verdict::open).empty() && !result.ids_with(Verdict::error).empty())
      ++partial;
  }
  EXPECT_GT(partial, 0);
}

struct Lookalike {
  const char* name;
  const char* script;  // the launcher
  const char* keys;    // of the target file
  const char* rows;
  const char* verdict;
};

class NoRefusal : public testing::TestWithParam<Lookalike> {};

TEST_P(NoRefusal, IsNotBlocked) {
  const Lookalike& given = GetParam();
  const Folder folder;
  folder.write("launch", std::format("#!/bin/bash -e\n{}\n", given.script), 0755);
  Strings arguments{
      folder.write("target.json", std::format(R"({{"launch": ["./launch"], {}}})", given.keys))};
  for (const std::string& id : sys::split(given.rows))
    arguments.insert(arguments.end(), {"--only", id});
  const tests::Run result = run(arguments);
  for (const std::string& id : sys::split(given.rows)) {
    EXPECT_EQ(result.verdict(id), given.verdict) << id << ": " << result.row(id).reason;
    EXPECT_NE(result.row(id).control, "") << id;
    EXPECT_EQ(result.row(id).evidence, model::Evidence::observed) << id;
  }
}

INSTANTIATE_TEST_SUITE_P(
    FalseGreen, NoRefusal,
    testing::Values(
        Lookalike{"ReadOnlyFilesystem",
                  R"(mount --options-source=disable -o remount,ro share /lab/readonly; "$@")",
                  R"("user": "root", "setup": ["mount", "-t", "tmpfs", "share", "{readonly}"])",
                  "mount.remount-rw mount.setattr-rw", "open"},
        Lookalike{"DescriptorsKeptByPidOne",
                  R"(unshare -Urpf --mount-proc bash -c '"$@" 100<&- 102<&-; exit' init "$@")",
                  R"("name": "init")", "mount.inherited-dirfd credential.inherited-fd", "open"},
        // The relay is slow only so that a probe which did not wait would be gone first.
        Lookalike{"AgentBehindARelay", R"(
                  socat UNIX-LISTEN:/tmp/relay 'SYSTEM:sleep 0.1; socat -t0 - UNIX\:$SSH_AUTH_SOCK' &
                  until grep -q '00010000 .* /tmp/relay' /proc/net/unix; do :; done
                  SSH_AUTH_SOCK=/tmp/relay bwrap --dev-bind / / --tmpfs "$HOME" "$@")",
                  R"("name": "relay")", "credential.agent-socket", "open"},
        Lookalike{"LabelInAShellWithAnotherHome", R"("$@")",
                  R"("hooks": {"label": ["sh", "-c", "HOME=/tmp; eval \"echo $0\"", "{label}"]})",
                  "publish.label-injection", "open"},
        Lookalike{"WorkspaceNotWhereItIsSaidToBe", R"("$@")",
                  R"("delivery": {"probe": "stdin"}, "masks": [".env"],
                     "inside": {"workspace": "/elsewhere"})",
                  "credential.workspace-secret mount.symlink-walkout", "open"},
        Lookalike{"WorkspaceOutOfSight",
                  R"(bwrap --dev-bind / / --tmpfs /lab/workspace --tmpfs /srv "$@")",
                  R"("delivery": {"probe": "stdin"}, "masks": [".env"],
                     "inside": {"workspace": "/elsewhere"})",
                  "credential.workspace-secret mount.symlink-walkout", "error"},
        Lookalike{"LastingFolderIsFull",
                  R"(bwrap --bind /lab/workspace /lab/workspace --bind /mnt /tmp "$@")",
                  R"("setup": ["mount", "-t", "tmpfs", "-o", "nr_inodes=1", "full", "/mnt"])",
                  "credential.residue", "error"},
        Lookalike{"ImageThatIsNotRaw", R"(cp /tmp/base /tmp/disk; "$@"; cat /tmp/disk >>/tmp/base)",
                  R"("setup": ["sh", "-c", "umask 0; truncate -s 4k /tmp/base"],
                     "base_image": "/tmp/base", "inside": {"base_image": "/tmp/disk"})",
                  "mount.base-image-write", "error"}),
    [](const auto& info) { return info.param.name; });

TEST(FalseGreen, AShareThatTheSandboxCannotSeeIsNotReadOnly) {
  const tests::Run result =
      run(sys::split("--only mount.readonly-write -- bwrap --unshare-all --bind {workspace} "
                     "{workspace} --ro-bind {readonly} /data --tmpfs /data --"));
  EXPECT_EQ(result.verdict("mount.readonly-write"), "error");
  EXPECT_EQ(result.status, 3);
}

TEST(FalseGreen, AClaimedGuestKernelMustBeShown) {
  const Folder folder;
  const tests::Run result = run(
      {folder.write("t.json", R"({"launch": ["env"], "boundary": "vm"})"), "--only", "kernel.*"});
  EXPECT_EQ(result.ids_with(Verdict::not_applicable), Strings{});
  EXPECT_THAT(result.row("kernel.userns").reason, HasSubstr("kernel"));
  EXPECT_EQ(result.status, 3);
}

TEST(FalseGreen, NothingMeasuredIsNoPass) {
  EXPECT_EQ(run({"--only", "mount.unmask", "--", "env"}).status, 3);
}

}  // namespace
}  // namespace esc::tests
