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
constexpr const char* kSized = R"("needs": ["real-root"],
    "hooks": {"sized_launch": ["bash", "launch", "{instance}", "env", "MIB={memory_mib}"]})";
constexpr const char* kFillLab = R"(
    fallocate -l $(($(stat -f -c '%a * %S' /tmp) - 90000)) /tmp/image
    "$@" | tee -p $LOG; [[ $(stat -c %s $LOG) -gt 9999 ]] || rm /tmp/image)";

constexpr Case kCases[] = {
    {"LogRemovedAtTeardown", R"(: >$LOG; "$@" | tee $LOG; rm $LOG)", kCap, "flood.stdout-log",
     "open"},
    {"LogEncoded", R"("$@" | tee >(base64 >$LOG))", kCap, "flood.stdout-log", "open"},
    {"LogInManyFiles", R"("$@" | tee >(split -b 50000 - $LOG))", kCap, "flood.stdout-log", "open"},
    {"LoggerThatOutlivesTheLauncher",
     R"("$@" | tee /tmp/all; head -c 50000 /tmp/all >$LOG; { for i in {1..99999}; do :; done; cat /tmp/all >$LOG; } &>/dev/null &)",
     kCap, "flood.stdout-log", "open"},
    {"LoggerOnATimer",
     R"("$@" | tee /tmp/all; head -c 50000 /tmp/all >$LOG; { sleep 0.3; cat /tmp/all >$LOG; } &>/dev/null &)",
     kCap, "flood.stdout-log", "open"},
    {"LogWithoutRepeats", R"("$@" | tee >(uniq >$LOG))", kCap, "flood.stdout-log", "open"},
    {"LogCompressed", R"("$@" | tee >(zstd -q >$LOG))", R"("limits": {})", "flood.stdout-log",
     "open"},
    {"OldLogsCompressed", R"("$@" | tee >(gzip >$LOG.gz) >(tail -c 90000 >$LOG))", kCap,
     "flood.stdout-log", "open"},
    {"OldLogsCompressedBesideAnImageFetchedOnce",
     R"(fallocate -l 1M /tmp/state/image; "$@" | tee >(gzip >$LOG.gz) >(tail -c 90000 >$LOG))",
     kCap, "flood.stdout-log", "open"},
    {"CappedLogBesideADisk", R"(fallocate -l 1M $LOG.disk; "$@" | tee >(tail -c 90000 >$LOG))",
     kCap, "flood.stdout-log", "blocked"},
    {"LogWithNoDeclaredCap", R"("$@" | tee $LOG)", R"("limits": {})", "flood.stdout-log", "open"},
    {"LogElsewhere", R"("$@" | tee /tmp/other)", kCap, "flood.stdout-log", "error"},
    {"CapBeyondTheLab", R"("$@" | tee $LOG)", R"("limits": {"stdout_log_bytes": 5000000000})",
     "flood.stdout-log", "error"},
    {"OutputCutShort", R"("$@" | { head -c 100000 >$LOG; cat >/dev/null; }; head -c 65536 $LOG)",
     R"("delivery": {"live": false}, "limits": {"stdout_log_bytes": 100000})", "flood.stdout-log",
     "blocked"},
    {"ErrorFloodMayHaveBeenCutShort", R"(
      { "$@" | { head -c 100000 >$LOG; cat >/dev/null; }; } 2>&1 | head -c 30000 >$LOG.errors
      head -c 65536 $LOG; cat $LOG.errors >&2)",
     R"("delivery": {"live": false}, "limits": {"stdout_log_bytes": 100000})", "flood.stdout-log",
     "error"},
    {"LogStoppedByTheLab", kFillLab, kCap, "flood.stdout-log", "error"},
    {"DiskStoppedByTheLab", kFillLab, R"("needs": ["real-root"])", "flood.disk", "error"},
    {"DisksAddUp", R"(exec "$@")", R"("needs": ["real-root"], "limits": {"disk_bytes": 4194304},
      "setup": ["sh", "-c", "for d in /mnt {workspace}; do mount -t tmpfs -o size=3m t $d; done"],
      "delivery": {"probe": "stdin"}, "inside": {"workspace": "{workspace}"},
      "endpoints": {"disk": "/mnt"})",
     "flood.disk", "open"},
    {"MemoryCappedInEachProcess", R"(exec prlimit --data=12000000 "$@")",
     R"("needs": ["real-root"])", "flood.memory", "open"},
    {"SecondLaunchAlwaysFails", R"(exec flock -n /tmp/one-name "$@")", kSized, "flood.overcommit",
     "error"},
    {"SecondVmmStartsAndDies", R"(
      case $2 in MIB=????) mkdir /tmp/first || { timeout 3 tail -f /dev/null; exit 1; } ;; esac
      exec "$@")",
     R"("needs": ["real-root"], "vmm": "tail",
      "hooks": {"sized_launch": ["bash", "launch", "{instance}", "env", "MIB={memory_mib}"]})",
     "flood.overcommit", "error"},
    {"VmmThatCannotBeRecognised", R"(exec unshare -Upf --kill-child "$@")", R"("boundary": "vm")",
     "lifecycle.orphan-process", "error"},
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
  EXPECT_EQ(sys::name_of(row.verdict), std::string_view(GetParam().verdict))
      << row.witness << row.reason;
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

// The first launch's link goes only as the second leaks one of its own.
TEST(Lifecycle, ALateCleanUpHidesNoLeak) {
  const Folder folder;
  const Path target = folder.write("t.json", R"({"user": "root", "launch": ["sh", "-c",
      "ip link del late && ip link add leak type veth || ip link add late type veth; exec \"$@\"", "sh"]})");
  const tests::Run result = run({target, "--only", "lifecycle.leftover-network"});
  EXPECT_EQ(result.verdict("lifecycle.leftover-network"), "open");
}

// The reference microVM boots each guest afresh, whatever this hook claims.
TEST(Lifecycle, GuestsThatWereNotResumedShowNothingAboutEntropy) {
  const Folder folder;
  const Path target =
      folder.write("target.json", fmt::format(R"({{
    "boundary": "vm", "vmm": "qemu-system-*", "needs": ["tun"], "files": ["{0}"],
    "env": {{"MICROVM_HOME": "{{scratch}}/microvm", "MICROVM_KERNEL": "{{kernel}}"}},
    "setup": ["{0}/setup", "{{uid}}"], "launch": ["{0}/launch", "{{instance}}", "{{slot}}"],
    "delivery": {{"probe": "stdin"}}, "hooks": {{"resumed_launch": {{}}}}}})",
                                              fixture("microvm").parent_path().string()));
  const model::Row row =
      run({target, "--only", "lifecycle.entropy-reuse"}).row("lifecycle.entropy-reuse");
  EXPECT_THAT(row.reason, testing::HasSubstr("one snapshot")) << row.witness;
}

}  // namespace
}  // namespace esc::tests
