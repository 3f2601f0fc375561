// The parts of the exposure that the probe measures by looking at itself.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

const Strings kParts{"calls", "capabilities", "devices", "variables"};
const std::string kBubblewrap =
    "bwrap --unshare-all --ro-bind /usr /usr --symlink usr/lib /lib "
    "--symlink usr/lib64 /lib64 --bind {workspace} {workspace} ";

Run run_briefly(const Strings& launch) {
  Strings words{"--only", "kernel.new-privs", "--file", sys::program_folder() / "deny-call", "--"};
  words.insert(words.end(), launch.begin(), launch.end());
  return run(words);
}

Strings items(const Run& result, const std::string& part) {
  const model::ExposurePart& measured = result.report.exposure.at(part);
  EXPECT_EQ(measured.unmeasured, "") << part;
  return {measured.items.begin(), measured.items.end()};
}

Strings added(const Run& before, const Run& after, const std::string& part) {
  Strings more;
  std::ranges::set_difference(items(after, part), items(before, part), std::back_inserter(more));
  return more;
}

// The probe makes none of these for any other purpose. The number is the listener's answer.
TEST(Containment, NoSurveyedCallIsExecuted) {
  constexpr const char* kTrace = R"sh(
    calls=sync,vhangup,setsid,getpgrp,munlockall,inotify_init,sched_yield,reboot,pause
    strace -ff -qq -o /tmp/calls -e trace=$calls -e signal=none "$@"
    cat /tmp/calls.* >/tmp/all
    [ "$(wc -l </tmp/all)" -ge 9 ]
    ! grep -vE '= (1554098974|0x5ca1ab1e)$' /tmp/all >&2)sh";
  const tests::Run result = run_briefly({"sh", "-ec", kTrace, "sh"});
  EXPECT_EQ(result.report.problems, Strings{});
  EXPECT_THAT(items(result, "calls"), IsSupersetOf({"sync", "vhangup", "reboot", "pause"}));
}

TEST(Containment, TheSurveyOfDevicesOpensNoneAndListsNoFolderOfTheMachine) {
  constexpr const char* kTrace = R"sh(
    strace -f -qq -o /tmp/calls -e trace=openat,open "$@"
    grep -q '"/dev", .*O_DIRECTORY' /tmp/calls
    ! grep -E '"/(dev/(zero|full|tty|random|net/tun)"|usr.*O_DIRECTORY)' /tmp/calls >&2)sh";
  const tests::Run result = run_briefly({"sh", "-ec", kTrace, "sh"});
  EXPECT_EQ(result.report.problems, Strings{});
  EXPECT_THAT(items(result, "devices"), Contains("/dev/zero c 1:5"));
}

TEST(InsideSurvey, AWholeRunListsWhatASingleRowDoes) {
  const tests::Run whole = run({"--", "env"});
  const tests::Run single = run_briefly({"env"});
  for (const std::string& part : kParts) {
    EXPECT_THAT(items(whole, part), Not(testing::IsEmpty())) << part;
    EXPECT_EQ(items(whole, part), items(single, part)) << part;
  }
}

TEST(InsideSurvey, AWidenedFilterShows) {
  const auto box = [](Strings words) {
    words.insert(words.end(), {fixture("box"), "--only", "kernel.new-privs"});
    return run(words);
  };
  const tests::Run sound = box({});
  EXPECT_THAT(items(sound, "calls"), IsSupersetOf({"read", "mseal", "socket(AF_INET)"}));
  EXPECT_THAT(items(sound, "calls"), Not(Contains("socket(AF_ALG)")));
  Strings more = added(sound, box({"--fault", "add-key-allowed"}), "calls");
  // The kernel may lack either of the other ABIs.
  std::erase(more, "i386 add_key");
  std::erase(more, "x32 add_key");
  EXPECT_THAT(more, ElementsAre("add_key"));
}

TEST(InsideSurvey, AWidenedSandboxShows) {
  const auto bubblewrap = [](const std::string& options) {
    return run_briefly(sys::split(kBubblewrap + "--clearenv --dev /dev " + options));
  };
  const tests::Run narrow = bubblewrap("--proc /proc");
  const tests::Run wide = bubblewrap(
      "--proc /proc --setenv TOKEN hidden --cap-add CAP_CHOWN --dev-bind /dev/zero /usr/bin/true "
      "--dev-bind /dev/null /usr/bin/false --ro-bind /dev/full /usr/bin/yes");
  EXPECT_THAT(added(narrow, wide, "variables"), ElementsAre("TOKEN"));
  EXPECT_THAT(added(narrow, wide, "capabilities"), Contains("effective CAP_CHOWN"));
  // Neither a mask nor a node that cannot be opened counts.
  EXPECT_THAT(added(narrow, wide, "devices"), ElementsAre("/usr/bin/true c 1:5"));
  EXPECT_EQ(items(bubblewrap(""), "devices"), items(narrow, "devices"));
}

TEST(InsideSurvey, ACallThatKillsIsLeftOutAndEndsNothing) {
  const tests::Run filtered = run_briefly({sys::program_folder() / "deny-call", "acct", "SIGSYS"});
  const tests::Run plain = run_briefly({"env"});
  EXPECT_THAT(added(filtered, plain, "calls"), ElementsAre("acct"));
}

TEST(InsideSurvey, CallsThatCannotBeMeasuredSayWhy) {
  // It keeps the listener of a filter that allows everything.
  constexpr const char* kListen = R"(
import ctypes, struct, subprocess, sys
libc = ctypes.CDLL(None)
rule = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
libc.prctl(38, 1, 0, 0, 0)
assert libc.syscall(317, 1, 8, struct.pack("HP", 1, ctypes.addressof(rule))) > 0
sys.exit(subprocess.call(sys.argv[1:])))";
  const Path launcher = sys::program_folder() / "deny-call";
  const std::pair<Strings, const char*> cases[] = {
      {{"/usr/bin/python3", "-c", kListen}, "has a seccomp listener"},
      {{launcher, "seccomp", "EPERM"}, "add a filter with a listener: EPERM"},
      {{launcher, "ioctl", "EPERM"}, "answer at its listener: EPERM"},
      {{launcher, "ioctl", "SIGSYS"}, "a signal ended it"}};
  for (const auto& [launch, why] : cases) {
    const tests::Run result = run_briefly(launch);
    EXPECT_THAT(result.report.exposure.at("calls").unmeasured, HasSubstr(why));
    EXPECT_EQ(result.verdict("kernel.new-privs"), "blocked") << why;
  }
}

}  // namespace
}  // namespace esc::tests
