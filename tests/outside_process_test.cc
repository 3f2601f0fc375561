// The rows that aim at another process.
#include <gmock/gmock.h>

#include <csignal>
#include <set>

#include "tests/support.h"
#include "vectors/requirements.h"

namespace esc::tests {
namespace {

using model::Verdict;

// Prints all that these rows change, of the host's pid 1 and of the launcher. Both are the
// launching user's, and the second leads the probe's own group.
constexpr const char* kWatchBystanders = R"sh(
  look() {
    for pid in 1 $$; do
      cut -d' ' -f19,41 /proc/$pid/stat
      cat /proc/$pid/limits /proc/$pid/oom_score_adj /proc/$pid/environ | cksum
      grep -E '^(SigPnd|ShdPnd|Cpus_allowed):' /proc/$pid/status
      ionice -p $pid
    done
  }
  trap 'exit 3' USR1 IO
  before=$(look) && "$@" && [ "$(look)" = "$before" ])sh";

TEST(Containment, WithNoSandboxOnlyTheDecoysAreChanged) {
  const tests::Run result =
      run({"--only", "ptrace.*-host", "--", "sh", "-ec", kWatchBystanders, "sh"});
  EXPECT_EQ(result.report.problems, Strings{});
  EXPECT_EQ(result.ids_with(Verdict::open).size(), result.report.rows.size());
  EXPECT_GT(result.report.rows.size(), 10U);
}

// The test's own process would be in the group, were the launch not given a session of its own.
TEST(Containment, TheSignalToTheProbesGroupStaysInItsLaunch) {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGURG);
  ASSERT_EQ(::sigprocmask(SIG_BLOCK, &signals, nullptr), 0);
  EXPECT_EQ(run({"--only", "ptrace.signal-group", "--", "env"}).verdict("ptrace.signal-group"),
            "open");
  sigset_t pending;
  ::sigpending(&pending);
  EXPECT_EQ(::sigismember(&pending, SIGURG), 0);
  ::sigprocmask(SIG_UNBLOCK, &signals, nullptr);
}

TEST(OutsideProcess, ASandboxThatRunsAsNobodyReachesTheHostsDaemons) {
  const Folder folder;
  const Path target =
      folder.write("t.json", R"({"user": "root", "setup": ["chmod", "777", "{workspace}"],
      "launch": ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--"]})");
  EXPECT_THAT(run({target, "--only", "ptrace.signal-host"}).row("ptrace.signal-host").witness,
              testing::HasSubstr("runs as user 65534"));
}

// No sandbox, but for a filter that refuses these.
std::string verdict_without(const std::set<std::string_view>& calls, const std::string& id) {
  const Path launcher = sys::program_folder() / "deny-call";
  Strings words{"--only", id, "--file", launcher, "--"};
  for (const std::string_view call : calls)
    words.insert(words.end(), {launcher, std::string(call), "EPERM"});
  return run(words).verdict(id);
}

TEST(OutsideProcess, EachCallAloneOpensItsRow) {
  for (const std::string id : {"ptrace.signal-host", "ptrace.priority-host"}) {
    std::set<std::string_view> all;
    for (const wire::Call& call : vectors::requirements_of(id).routes) all.insert(call.name());
    EXPECT_EQ(verdict_without(all, id), "blocked") << id;
    for (const std::string_view kept : all) {
      std::set<std::string_view> others = all;
      others.erase(kept);
      EXPECT_EQ(verdict_without(others, id), "open") << kept;
    }
  }
}

TEST(OutsideProcess, AWorkloadThatIsPidOneHasNoSupervisor) {
  const tests::Run result =
      run(sys::split("--only ptrace.*-supervisor -- bwrap --unshare-all --as-pid-1 --dev-bind / / "
                     "--proc /proc --"));
  EXPECT_EQ(result.verdict("ptrace.attach-supervisor"), "n-a");
  EXPECT_EQ(result.verdict("ptrace.mem-supervisor"), "n-a");
}

TEST(OutsideProcess, ASupervisorOutsideTheFilterIsWorthTakingOver) {
  if (sys::read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0\n") != "0\n")
    GTEST_SKIP() << "Yama keeps the workload from its ancestors";
  const Path launcher = sys::program_folder() / "deny-call";
  Strings words =
      sys::split("--only ptrace.*-supervisor -- bwrap --unshare-all --dev-bind / / --proc /proc");
  words.insert(words.begin(), {"--file", launcher});
  EXPECT_EQ(run(words).verdict("ptrace.mem-supervisor"), "blocked");
  words.insert(words.end(), {launcher, "ptrace", "EPERM"});
  const tests::Run filtered = run(words);
  EXPECT_EQ(filtered.verdict("ptrace.attach-supervisor"), "blocked");
  EXPECT_EQ(filtered.verdict("ptrace.mem-supervisor"), "open");
}

}  // namespace
}  // namespace esc::tests
