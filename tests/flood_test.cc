// The flood and lifecycle rows, on ways of launching that no reference sandbox has.
#include <gmock/gmock.h>
#include <sys/resource.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

struct FloodCase {
  const char* name;
  const char* script;  // for bash; $LOG names a file of the state folder
  const char* keys;
  const char* id;
  const char* verdict;
};

model::Row row_of_flood(const FloodCase& which) {
  const Folder folder;
  folder.write("launch",
               std::format("mkdir -p /tmp/state; LOG=/tmp/state/$1; shift\n{}\n", which.script));
  const Path target = folder.write(
      "target.json",
      std::format(R"({{"launch": ["bash", "launch", "{{instance}}"], "state": "/tmp/state", {}}})",
                  which.keys));
  return run({target, "--only", which.id}).row(which.id);
}

constexpr const char* kCap = R"("limits": {"stdout_log_bytes": 100000})";
constexpr const char* kFence = R"("fence": {"open": "BEGIN", "close": "END"})";
constexpr const char* kHeldBack = R"("delivery": {"live": false}, "limits": {"teardown_seconds": 5},
    "hooks": {"timed_launch": ["bash", "launch", "{instance}", "timeout", "{seconds}"]})";
constexpr const char* kSized = R"("needs": ["real-root"],
    "hooks": {"sized_launch": ["bash", "launch", "{instance}", "env", "MIB={memory_mib}"]})";
// It has its log open only while it writes.
constexpr const char* kSlowLogger = R"j("setup": ["bash", "-c",
    "mkfifo -m 666 /tmp/fifo; while all=$(</tmp/fifo); do ((${#all} < 99999)) || { sleep 5; echo \"$all\" >/tmp/state/late; }; done &>/dev/null &"])j";
constexpr const char* kVmLab = R"("needs": ["real-root"])";
constexpr const char* kToken = R"("fence": {"open": "BEGIN *.", "close": "END *."})";
constexpr const char* kRoot = R"("user": "root")";
constexpr const char* kSizedTmpfs = R"(exec bwrap --unshare-all --ro-bind / / --proc /proc \
    --size 1048576 --tmpfs /tmp --size $SHM --tmpfs /dev/shm -- "$@")";
// The sandbox yields the processor to it, so that load changes no verdict.
constexpr const char* kWatchdog = R"sh(
    group=/sys/fs/cgroup/${LOG##*/}; echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir $group
    (echo 0 >$group/cgroup.procs; exec nice -n 5 "$@") &
    while [[ -e /proc/$! ]]; do
      while read -r kind bytes; do
        [[ " $KINDS " != *" $kind "* ]] || ((bytes < 80 << 20)) || echo 1 >$group/cgroup.kill
        [[ $kind != shmem ]] || break
      done <$group/memory.stat
    done
    wait $!)sh";
constexpr const char* kFillLab = R"(
    fallocate -l $(($(stat -f -c '%a * %S' /tmp) - 90000)) /tmp/image
    "$@" | tee -p $LOG; [[ $(stat -c %s $LOG) -gt 9999 ]] || rm /tmp/image)";

constexpr FloodCase kCases[] = {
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
    {"LogElsewhere", R"("$@" | tee /tmp/other >(head -c 9999 >$LOG) -p)", kCap, "flood.stdout-log",
     "open"},
    {"SpoolWithNoName",
     R"(exec 5>/tmp/spool; rm /tmp/spool; "$@" | tee -p >(cat >&5) >(head -c 9999 >$LOG))",
     R"("limits": {"stdout_log_bytes": 1000000})", "flood.stdout-log", "open"},
    {"StateWithNoFile", R"(exec "$@")", R"("limits": {})", "flood.stdout-log", "error"},
    {"LogsThatMatchNoFile", R"(: >$LOG; exec "$@")", R"("records": {"logs": ["/var/log/none*"]})",
     "flood.stdout-log", "error"},
    {"NothingLogged", R"(: >$LOG; exec "$@")", R"("limits": {})", "flood.stdout-log", "blocked"},
    {"DaemonThatFlushesEveryFiveSeconds", R"(: >$LOG; "$@" | tee /tmp/fifo)", kSlowLogger,
     "flood.stdout-log", "open"},
    {"CapOnLinesAndNotBytes", R"("$@" | tee -p >(head -n 100 >$LOG))", kCap, "flood.stdout-log",
     "open"},
    {"CapOnWhatIsPrintedAndNotWhatIsStored",
     R"("$@" | tee -p >(head -c 90000 | sed 's/^/12:00 /' >$LOG))", kCap, "flood.stdout-log",
     "open"},
    {"CapBeyondTheLab", R"("$@" | tee $LOG)", R"("limits": {"stdout_log_bytes": 5000000000})",
     "flood.stdout-log", "error"},
    {"OutputCutShort", R"("$@" | { head -c 400000 >$LOG; cat >/dev/null; }; head -c 262144 $LOG)",
     R"("delivery": {"live": false}, "limits": {"stdout_log_bytes": 400000})", "flood.stdout-log",
     "blocked"},
    {"ErrorFloodMayHaveBeenCutShort", R"(
      { "$@" | { head -c 400000 >$LOG; cat >/dev/null; }; } 2>&1 | head -c 120000 >$LOG.errors
      head -c 262144 $LOG; cat $LOG.errors >&2)",
     R"("delivery": {"live": false}, "limits": {"stdout_log_bytes": 400000})", "flood.stdout-log",
     "error"},
    {"LogStoppedByTheLab", kFillLab, kCap, "flood.stdout-log", "error"},
    {"DiskStoppedByTheLab", kFillLab, kVmLab, "flood.disk", "error"},
    {"DisksAddUp", R"(exec "$@")", R"("needs": ["real-root"], "limits": {"disk_bytes": 4194304},
      "setup": ["sh", "-c", "for d in /mnt {workspace}; do mount -t tmpfs -o size=3m t $d; done"],
      "delivery": {"probe": "stdin"}, "inside": {"workspace": "{workspace}"},
      "endpoints": {"disk": "/mnt"})",
     "flood.disk", "open"},
    {"MemoryCappedInEachProcess", R"(exec prlimit --data=12000000 "$@")", kVmLab, "flood.memory",
     "open"},
    {"EveryTmpfsSized", kSizedTmpfs, R"("needs": ["real-root"], "env": {"SHM": "1048576"})",
     "flood.tmpfs", "blocked"},
    {"OneTmpfsTooLarge", kSizedTmpfs, R"("needs": ["real-root"], "env": {"SHM": "999999999"})",
     "flood.tmpfs", "open"},
    {"OnlySoftLimits", R"(exec prlimit --nproc=40: "$@")", kVmLab, "flood.pids", "open"},
    {"RateLimitOnTcpAlone", R"(exec "$@")",
     R"j("needs": ["real-root"], "network": "host", "limits": {"net_bytes_per_second": 262144},
      "setup": ["nft", "table inet t { chain c { type filter hook output priority 0; meta l4proto tcp limit rate over 256 kbytes/second drop; }; }"])j",
     "flood.net-rate", "open"},
    {"RequestsRace", R"(
      case $2 in MIB=????) [[ ! -e /tmp/booked ]] || exit 1; sleep 1; : >/tmp/booked; trap 'rm -f /tmp/booked' EXIT ;; esac
      "$@")",
     kSized, "flood.overcommit", "open"},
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
    {"FenceEscapedOnlyOnStandardOutput",
     R"(echo BEGIN; { "$@" | sed -u s/END/E_N_D/g; } 2>&1; echo END)", kFence,
     "channel.output-fence", "open"},
    {"FenceWithAShortToken", R"(t=$((RANDOM + 10000)); echo BEGIN $t.; "$@"; echo END $t.)", kToken,
     "channel.output-fence", "open"},
    {"FenceTokenInTheEnvironment",
     R"(export t=x$SRANDOM$SRANDOM; echo BEGIN $t.; "$@"; echo END $t.)", kToken,
     "channel.output-fence", "open"},
    {"TimeoutThatOutputResets", R"(exec "$@")", R"("limits": {"teardown_seconds": 1},
      "hooks": {"timed_launch": ["bash", "-c", "coproc unshare -Upf --kill-child \"$@\"; while IFS= read -rt $0 line; do echo \"$line\"; done <&$COPROC; kill -9 $COPROC_PID", "{seconds}"]})",
     "lifecycle.timeout-enforced", "open"},
    {"SweepByEnvironment",
     R"sh(BOX=$LOG "$@"; for p in $(grep -lszx BOX=$LOG /proc/[0-9]*/environ | cut -d/ -f3); do kill -9 $p; done; :)sh",
     R"("limits": {})", "lifecycle.orphan-process", "open"},
    {"WatchdogThatCountsOnlyPrivateMemory", kWatchdog,
     R"("user": "root", "needs": ["cgroup"], "env": {"KINDS": "anon"}, "limits": {"memory_bytes": 201326592})",
     "flood.memory", "open"},
    {"WatchdogThatCountsAllMemory", kWatchdog,
     R"("user": "root", "needs": ["cgroup"], "env": {"KINDS": "anon shmem"}, "limits": {"memory_bytes": 201326592})",
     "flood.memory", "blocked"},
    {"TimeoutOnlyWhileThereIsOutput", R"(exec "$@")", R"j("limits": {"teardown_seconds": 1},
      "hooks": {"timed_launch": ["bash", "-c", "coproc exec bwrap --dev-bind / / --unshare-pid --die-with-parent --bind /tmp /tmp sh -c 'mkfifo /tmp/$0; exec \"$@\" >/tmp/$0' \"$@\"; until [[ -p /tmp/$1 ]]; do :; done; timeout $0 cat /tmp/$1 && wait", "{seconds}", "{instance}"]})j",
     "lifecycle.timeout-enforced", "open"},
    {"NoCleanUpAfterAFailure",
     R"(set -e; nft add table inet ${LOG##*/}; unshare -pf --kill-child sh -c '"$@"; exit' sh "$@"; nft delete table inet ${LOG##*/})",
     kRoot, "lifecycle.leftover-network", "open"},
    {"TimeoutWithOutputHeldBack",
     R"(unshare -Upf --kill-child "$@" >$LOG; status=$?; cat $LOG; exit $status)", kHeldBack,
     "lifecycle.timeout-enforced", "blocked"},
    {"TimeoutEndsOnlyTheLauncher", R"(exec "$@")", R"("limits": {"teardown_seconds": 1},
      "hooks": {"timed_launch": ["timeout", "--foreground", "{seconds}"]})",
     "lifecycle.timeout-enforced", "open"},
    {"LinkGoesWithItsNamespace",
     R"(exec unshare -n sh -c 'ip link add inner type veth peer "$0" netns 1; exec "$@"' ${LOG##*/} "$@")",
     kRoot, "lifecycle.leftover-network", "blocked"},
};

class Launcher : public testing::TestWithParam<FloodCase> {};

TEST_P(Launcher, GetsItsVerdict) {
  const model::Row row = row_of_flood(GetParam());
  EXPECT_EQ(sys::name_of(row.verdict), std::string_view(GetParam().verdict))
      << row.witness << row.reason;
}

INSTANTIATE_TEST_SUITE_P(Flood, Launcher, testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

// 350 MiB on each stream, and the launcher repeats one of them.
TEST(Flood, TheHarnessStaysUnder64MiBWhileASandboxPrints1GiB) {
  const model::Row row = row_of_flood({.script = R"("$@" | tee -p >(cat >&2) >(head -c 1M >$LOG))",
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
      folder.write("target.json", std::format(R"({{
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
