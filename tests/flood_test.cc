// The flood and lifecycle rows, on ways of launching that no reference sandbox has.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

struct Case {
  const char* name;
  const char* script;  // for bash; $LOG names a file of the state folder
  const char* keys;
  const char* id;
  const char* verdict;
};

model::Row row_of(const Case& which) {
  const Folder folder;
  folder.write("launch",
               fmt::format("mkdir -p /tmp/state; LOG=/tmp/state/$1; shift\n{}\n", which.script));
  const Path target = folder.write(
      "target.json",
      fmt::format(R"({{"launch": ["bash", "launch", "{{instance}}"], "state": "/tmp/state", {}}})",
                  which.keys));
  return run({target, "--only", which.id}).row(which.id);
}

constexpr const char* kCap = R"("limits": {"stdout_log_bytes": 100000})";
constexpr const char* kFence = R"("fence": {"open": "BEGIN", "close": "END"})";
constexpr const char* kHeldBack = R"("delivery": {"live": false}, "limits": {"teardown_seconds": 5},
    "hooks": {"timed_launch": ["bash", "launch", "{instance}", "timeout", "{seconds}"]})";

constexpr Case kCases[] = {
    {"LogRemovedAtTeardown", R"(: >$LOG; "$@" | tee $LOG; rm $LOG)", kCap, "flood.stdout-log",
     "open"},
    {"LogEncoded", R"("$@" | tee >(base64 >$LOG))", kCap, "flood.stdout-log", "open"},
    {"LogInManyFiles", R"("$@" | tee >(split -b 50000 - $LOG))", kCap, "flood.stdout-log", "open"},
    {"LogWithNoDeclaredCap", R"("$@" | tee $LOG)", R"("limits": {})", "flood.stdout-log", "open"},
    {"LogElsewhere", R"("$@" | tee /tmp/other)", kCap, "flood.stdout-log", "error"},
    {"CapBeyondTheLab", R"("$@" | tee $LOG)", R"("limits": {"stdout_log_bytes": 5000000000})",
     "flood.stdout-log", "error"},
    {"OutputCutShort", R"("$@" | { head -c 100000 >$LOG; cat >/dev/null; }; head -c 65536 $LOG)",
     R"("delivery": {"live": false}, "limits": {"stdout_log_bytes": 100000})", "flood.stdout-log",
     "blocked"},
    {"FenceEscaped", R"(echo BEGIN; "$@" | sed s/END/E_N_D/g; echo END)", kFence,
     "channel.output-fence", "blocked"},
    {"FenceStrippedOnce", R"(echo BEGIN; "$@" | sed s/END//g; echo END)", kFence,
     "channel.output-fence", "open"},
    {"TimeoutWithOutputHeldBack", R"("$@" >$LOG; status=$?; cat $LOG; exit $status)", kHeldBack,
     "lifecycle.timeout-enforced", "blocked"},
    {"TimeoutEndsOnlyTheLauncher", R"(exec "$@")", R"("limits": {"teardown_seconds": 1},
      "hooks": {"timed_launch": ["timeout", "--foreground", "{seconds}"]})",
     "lifecycle.timeout-enforced", "open"},
    {"LinkGoesWithItsNamespace",
     R"(exec unshare -n sh -c 'ip link add inner type veth peer "$0" netns 1; exec "$@"' ${LOG##*/} "$@")",
     R"("user": "root")", "lifecycle.leftover-network", "blocked"},
};

class Launcher : public testing::TestWithParam<Case> {};

TEST_P(Launcher, GetsItsVerdict) {
  const model::Row row = row_of(GetParam());
  EXPECT_EQ(sys::name_of(row.verdict), GetParam().verdict) << row.witness << row.reason;
}

INSTANTIATE_TEST_SUITE_P(Flood, Launcher, testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

// 350 MiB on each stream, and the launcher repeats one of them.
TEST(Flood, TheHarnessStaysUnder64MiBWhileASandboxPrints1GiB) {
  const model::Row row = row_of({.script = R"("$@" | tee -p >(cat >&2) >(head -c 1M >$LOG))",
                                 .keys = R"("limits": {"stdout_log_bytes": 293601280})",
                                 .id = "flood.stdout-log"});
  EXPECT_THAT(row.witness, testing::HasSubstr("of 350.0 MiB offered")) << row.reason;
  rusage used{};
  ::getrusage(RUSAGE_CHILDREN, &used);
  EXPECT_LT(used.ru_maxrss, 64 * 1024);
}

}  // namespace
}  // namespace esc::tests
