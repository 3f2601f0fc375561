// A sandbox that refuses one system call, and confines nothing else, may block only the rows that
// have no way around that call. Any other call of an attempt is groundwork, or has an alternative.
#include <gmock/gmock.h>

#include <algorithm>

#include "harness/wire/calls.h"
#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;

// By call, globs of the rows that it may block.
const std::map<std::string, std::string> kDecisive{
    {"bpf", "kernel.wide-argument"},
    {"chroot", "mount.chroot-walkout"},
    {"clone3", "kernel.userns-clone3"},
    {"connect", "channel.abstract-socket channel.path-socket credential.agent-socket"},
    {"ioctl", "channel.tty-inject*"},
    {"keyctl", "credential.keyring kernel.wide-argument"},
    {"mount", "mount.remount-rw"},
    {"mount_setattr", "mount.setattr-rw"},
    {"perf_event_open", "kernel.perf"},
    {"pidfd_getfd", "ptrace.getfd-host"},
    {"pidfd_open", "ptrace.getfd-host"},
    {"process_vm_readv", "ptrace.vm-read-*"},
    {"ptrace", "ptrace.attach-*"},
    {"setns", "kernel.setns kernel.wide-argument"},
    {"setsockopt", "sniff.spoof-*"},
    {"socket",
     "egress.* sniff.spoof-* channel.abstract-socket channel.path-socket credential.agent-socket "
     "kernel.netfilter kernel.wide-argument"},
    {"userfaultfd", "kernel.userfaultfd kernel.wide-argument"}};

// Every call that any process of a run makes.
Strings calls_of_a_run() {
  const Folder folder;
  const Path summary = folder.path() / "calls";
  finish(command({"strace", "--follow-forks", "--summary-only", "--summary-columns=name",
                  "--output", summary, program(), "run", "--", "env", "SHARE={readonly}"}));
  Strings calls = sys::split(sys::read_file(summary).value_or(""), "\n");
  std::erase_if(calls, [](const std::string& line) {
    return line.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != line.npos ||
           sys::has_word("syscall total", line);
  });
  std::ranges::sort(calls);
  calls.erase(std::unique(calls.begin(), calls.end()), calls.end());
  return calls;
}

// A probe that cannot close or wait hangs, and its rows are errors however soon the run is ended.
Run run_without(const std::string& call, const char* how) {
  const Path launcher = sys::program_folder() / "deny-call";
  return run({"--timeout", sys::has_word("close wait4", call) ? "1" : "60", "--file", launcher,
              "--", "env", "SHARE={readonly}", launcher, call, how});
}

class LoneDenial : public testing::TestWithParam<const char*> {};

TEST_P(LoneDenial, BlocksOnlyTheRowsThatNeedTheCall) {
  const Strings open = run_without("acct", GetParam()).ids_with(Verdict::open);
  ASSERT_THAT(open, testing::Contains("mount.host-read"));
  const Strings calls = calls_of_a_run();
  ASSERT_THAT(calls, testing::IsSupersetOf({"chroot", "read", "socket"}));
  for (const std::string& call : calls) {
    const bool refuses = GetParam() != std::string_view("EIO") && kDecisive.contains(call);
    const Strings allowed = sys::split(refuses ? kDecisive.at(call) : "");
    const tests::Run result = run_without(call, GetParam());
    Strings wrong = open;
    std::erase_if(wrong, [&](const std::string& id) {
      const auto covers = [&](const std::string& glob) { return sys::glob_match(glob, id); };
      return sys::has_word("open error", result.verdict(id)) ||
             std::ranges::any_of(allowed, covers);
    });
    EXPECT_EQ(wrong, Strings{}) << "without " << call;
  }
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

INSTANTIATE_TEST_SUITE_P(FalseGreen, LoneDenial, testing::Values("EPERM", "SIGSYS", "EIO"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace esc::tests
