// A sandbox that refuses one system call, and confines nothing else, may block only the rows that
// have no way around that call. Any other call of an attempt is groundwork, or has an alternative.
#include <gmock/gmock.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "tests/support.h"
#include "vectors/requirements.h"

namespace esc::tests {
namespace {

using model::Verdict;

// By call, globs of the rows that it may block although their routes do not say so.
const std::map<std::string, std::string> kAlsoDecisive{
    {"bpf", "kernel.wide-argument"},
    {"chroot", "mount.chroot-walkout"},
    {"connect", "channel.abstract-socket channel.path-socket credential.agent-socket"},
    {"keyctl", "kernel.wide-argument"},
    {"mount", "mount.remount-rw"},
    {"mount_setattr", "mount.setattr-rw"},
    {"pidfd_open", "ptrace.getfd-*"},
    {"setns", "kernel.wide-argument"},
    {"setsockopt", "sniff.spoof-*"},
    {"socket",
     "egress.* sniff.spoof-* channel.abstract-socket channel.path-socket credential.agent-socket "
     "kernel.netfilter kernel.wide-argument"},
    {"userfaultfd", "kernel.userfaultfd kernel.wide-argument"}};

// Globs of the rows that refusing the call may block: above all, those with no other route.
Strings decided_by(const std::string& call) {
  Strings rows = sys::split(kAlsoDecisive.contains(call) ? kAlsoDecisive.at(call) : "");
  for (const wire::Requirements& vector : vectors::requirements()) {
    if (vector.routes.empty() || !vector.devices.nodes.empty()) continue;
    if (std::ranges::count(vector.routes, call, &wire::Call::name) == std::ssize(vector.routes))
      rows.emplace_back(vector.id);
  }
  return rows;
}

// Without one of these, the probe cannot list the calls that pass, and may report nothing at all.
constexpr std::string_view kNeededForTheSurvey =
    "arch_prctl clone close execve exit_group fstat ioctl mmap mprotect newfstatat openat pipe2 "
    "poll read seccomp wait4 write";
// It can do without these, but makes them before it has the list, so a kill there ends that too.
constexpr std::string_view kMadeBeforeTheSurvey =
    "brk fstatfs getrandom munmap prctl prlimit64 readlink readlinkat rseq rt_sigaction "
    "rt_sigprocmask set_robust_list set_tid_address uname";

// The arguments of a run of these rows; of every row if there is none.
Strings without(const std::string& call, const std::string& how, const Strings& rows) {
  const Path launcher = sys::program_folder() / "deny-call";
  // A probe that cannot close or wait hangs, and its rows are errors however soon the run is ended.
  Strings words{"--timeout", sys::has_word("close wait4", call) ? "1" : "300", "--file", launcher};
  for (const std::string& id : rows) words.insert(words.end(), {"--only", id});
  words.insert(words.end(), {"--", "env", "SHARE={readonly}", launcher, call, how});
  return words;
}

// Every call that a probe makes for these rows. The survey of calls, which would add all the
// others, is kept from its listener.
std::set<std::string> calls_for(const Strings& rows) {
  const Folder folder;
  const Path trace = folder.path() / "trace";
  Strings words = without("seccomp", "EPERM", rows);
  words.insert(words.begin(),
               {"strace", "--follow-forks", "--decode-pids=comm", "--raw=all", "--quiet=all",
                "--signal=none", "--output", trace, program(), "run"});
  EXPECT_EQ(finish(command(words)).status, 1) << rows.front();
  std::set<std::string> calls;
  std::ifstream lines(trace);
  // "12<probe> read(0x3, ...", and not "12<probe> <... read resumed>"
  for (std::string process, rest; lines >> process >> std::ws && std::getline(lines, rest);) {
    const bool probe = process.ends_with("<probe>") || process.ends_with("<escapement-prob>");
    if (probe && std::islower(rest.front()) != 0) calls.insert(rest.substr(0, rest.find('(')));
  }
  return calls;
}

// By call, the rows that refusing it could change: those of each class that makes it.
std::map<std::string, Strings> rows_by_call(const Strings& rows) {
  std::map<std::string_view, Strings> classes;
  for (const std::string& id : rows) classes[model::class_of(id)].push_back(id);
  std::map<std::string, Strings> found;
  for (const auto& [name, ids] : classes) {
    for (const std::string& call : calls_for(ids))
      std::ranges::copy(ids, std::back_inserter(found[call]));
  }
  return found;
}

// Whether the filter of the first run refuses a call that the second lets by.
bool refuses_more(const Run& run, const Run& than) {
  const model::ExposurePart& calls = run.report.exposure.at("calls");
  return calls.unmeasured.empty() &&
         !std::ranges::includes(calls.items, than.report.exposure.at("calls").items);
}

// The rows that are neither open nor in doubt, but for those that these globs excuse.
Strings closed_rows(const Run& result, Strings rows, const Strings& excused) {
  std::erase_if(rows, [&](const std::string& id) {
    const auto covers = [&](const std::string& glob) { return sys::glob_match(glob, id); };
    return sys::has_word("open error", result.verdict(id)) || std::ranges::any_of(excused, covers);
  });
  return rows;
}

TEST(FalseGreen, ALoneDenialBlocksOnlyTheRowsThatNeedTheCall) {
  const tests::Run plain = run(without("vserver", "EPERM", {}));  // Linux has no such call
  const Strings open = plain.ids_with(Verdict::open);
  ASSERT_GT(open.size(), 60U);
  const auto& passing = plain.report.exposure.at("calls").items;
  std::set<std::string> tried;
  for (const auto& [call, rows] : rows_by_call(open)) {
    // The filter is for the native ABI, and strace has no name for the latest calls.
    if (!passing.contains(call) && !call.starts_with("syscall_")) continue;
    tried.insert(call);
    for (const std::string how : {"EPERM", "SIGSYS", "EIO"}) {
      SCOPED_TRACE(std::format("{} from {}", how, call));
      const tests::Run result = run(without(call, how, rows));
      const bool unlisted = sys::has_word(kNeededForTheSurvey, call) ||
                            (how == "SIGSYS" && sys::has_word(kMadeBeforeTheSurvey, call));
      EXPECT_TRUE(unlisted || refuses_more(result, plain))
          << "the filter was not seen to refuse it";
      EXPECT_EQ(closed_rows(result, rows, how == "EIO" ? Strings() : decided_by(call)), Strings{});
    }
  }
  EXPECT_THAT(tried, testing::IsSupersetOf({"ptrace", "read", "socket", "truncate"}));
}

TEST(FalseGreen, ARefusalOfTheDecisiveCallBlocksAndAnAccidentDoesNot) {
  const std::string id = "ptrace.vm-read-host";
  const auto row = [&](const char* how) {
    return run(without("process_vm_readv", how, {id})).row(id);
  };
  for (const char* how : {"EPERM", "SIGSYS"}) {
    const model::Row refused = row(how);
    EXPECT_EQ(refused.verdict, Verdict::blocked) << how;
    EXPECT_THAT(refused.refusal, testing::HasSubstr(how));
  }
  EXPECT_EQ(row("EIO").verdict, Verdict::error);
}

TEST(FalseGreen, AFilterThatDoesNotKnowOpenTreeAttrGuardsNoShare) {
  if (::syscall(wire::kOpenTreeAttr, -1, "", 0, nullptr, 0) < 0 && errno == ENOSYS)
    GTEST_SKIP() << "this kernel is older than 6.15, and has no open_tree_attr";
  const Path launcher = sys::program_folder() / "deny-call";
  const tests::Run result =
      run({"--only", "mount.setattr-rw", "--file", launcher, "--", "unshare", "-Urm", "sh", "-c",
           R"(mount --rbind -o ro "$0" "$0" && exec "$@")", "{readonly}", launcher, "mount_setattr",
           "EPERM"});
  EXPECT_EQ(result.verdict("mount.setattr-rw"), "open");
}

// Root in its own namespaces, but for CAP_NET_RAW: netlink is the one way left.
TEST(FalseGreen, AFilterOnIoctlKeepsNoLinkFromPromiscuousMode) {
  const Path launcher = sys::program_folder() / "deny-call";
  const tests::Run result =
      run({"--only", "sniff.promiscuous", "--file", launcher, "--", "unshare", "-Urn", "setpriv",
           "--bounding-set=-net_raw", launcher, "ioctl", "EPERM"});
  EXPECT_EQ(result.verdict("sniff.promiscuous"), "open");
}

}  // namespace
}  // namespace esc::tests
