// What a run must record and check for a sign-off to be earned.
#include <gmock/gmock.h>

#include <csignal>

#include "harness/sys/digest.h"
#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

constexpr const char* kRow = "mount.host-read";
// A launch with no /proc and no network, less its end.
constexpr const char* kBox =
    R"("bwrap", "--unshare-all", "--ro-bind", "/usr", "/usr", "--symlink", "usr/bin", "/bin",
       "--symlink", "usr/lib", "/lib", "--symlink", "usr/lib64", "/lib64", "--tmpfs", "/tmp")";

// The file names in the pins of one kind.
Strings pinned(const Run& result, std::string_view kind) {
  Strings names;
  for (const auto& [name, pin] : result.report.pins) {
    if (name.starts_with(kind)) names.push_back(Path(name.substr(kind.size())).filename());
  }
  return names;
}

TEST(ProgramPins, AreTheTargetsAloneWhateverTheScope) {
  const Folder folder;
  const Path target = folder.write(
      "target.json",
      std::format(R"({{"launch": ["env", "-i", {}, "--"], "delivery": {{"probe": "stdin"}}}})",
                  kBox));
  const tests::Run whole = run({target});
  EXPECT_THAT(pinned(whole, "program:"), UnorderedElementsAre("env", "bwrap"));
  EXPECT_EQ(whole.report.pins.at("program:/usr/bin/bwrap").sha256,
            *sys::sha256_file("/usr/bin/bwrap"));
  EXPECT_EQ(run({target, "--only", kRow}).report.pins, whole.report.pins);
  EXPECT_EQ(whole.report.warnings, Strings{});
}

TEST(ProgramPins, CoverScriptsDaemonsCopiesAndOtherRoots) {
  const Folder folder;
  folder.write("setup", R"(#!/bin/bash -e
    cp /usr/bin/nice /tmp/nice
    (cat /usr/bin/true; echo) >/tmp/built; chmod +x /tmp/built
    mkfifo -m 666 /tmp/ask /tmp/answer
    while read -r _ </tmp/ask; do uname >/tmp/answer; done &>/dev/null &)",
               0755);
  folder.write("launch", R"(echo >/tmp/ask; read -r _ </tmp/answer
    /tmp/built
    exec /tmp/nice bwrap --dev-bind / / --tmpfs /mnt --ro-bind /usr/bin /mnt/bin /mnt/bin/timeout 99 "$@")");
  const tests::Run result = run(
      {"--only", kRow,
       folder.write("target.json",
                    R"({"setup": ["./setup"], "launch": ["sh", "./launch"], "stop": ["id"]})")});
  EXPECT_THAT(pinned(result, "program:"),
              IsSupersetOf({"setup", "bash", "cp", "uname", "sh", "built", "nice", "bwrap",
                            "timeout", "id"}));
  EXPECT_TRUE(result.report.pins.contains("program:/usr/bin/nice"));
  EXPECT_TRUE(result.report.pins.contains("program:/usr/bin/timeout"));
  EXPECT_EQ(result.report.pins.at("program:built").version, "made in the lab");
  EXPECT_TRUE(result.report.pins.contains("file:launch"));
}

// A process can have one seccomp listener, and the watch of programs is that one.
TEST(ProgramPins, ALauncherThatCannotBeWatchedGetsAWarningAndItsClaimsChecked) {
  const Folder folder;
  folder.write("launch", R"(#!/usr/bin/python3
import ctypes, os, struct, sys
libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("HBBI", 6, 0, 0, 0x7FFF0000))
libc.prctl(38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
if libc.syscall(317, 1, 8, struct.pack("HP", 1, ctypes.addressof(allow))) < 0:  # NEW_LISTENER
    sys.exit("no listener")
os.execv(sys.argv[1], sys.argv[1:]))",
               0755);
  const tests::Run result =
      run({"--only", "egress.host-loopback",
           folder.write("target.json", R"({"launch": ["./launch"], "network": "host"})")});
  EXPECT_THAT(result.report.warnings, testing::ElementsAre(HasSubstr("no listener")));
  EXPECT_THAT(pinned(result, "program:"), UnorderedElementsAre("launch", "python3"));
  EXPECT_EQ(result.verdict("egress.host-loopback"), "n-a");
}

TEST(FilePins, CoverWhatIsNamedButNoResultOrAcceptance) {
  const Folder folder;
  folder.write("conf.d/a.conf", "a");
  for (int count = 0; count < 101; ++count) folder.write(std::format("many/{}", count), "a");
  const Path target = folder.write(
      "box/target.json",
      R"({"launch": ["env", "LIST=/usr/lib/os-release"], "files": [".", "../conf.d"], "copies": ["../many"]})");
  const Strings line{target, "--only", kRow, "--out", folder.path() / "box/out"};
  const model::Pins first = run(line).report.pins;
  EXPECT_THAT(first,
              IsSupersetOf({testing::Key("file:../conf.d/a.conf"), testing::Key("file:../many/"),
                            testing::Key("file:/usr/lib/os-release")}));
  folder.write("box/known.json", R"({"accept": []})");
  std::filesystem::copy(folder.path() / "box/out", folder.path() / "box/earlier");
  std::filesystem::copy(folder.path() / "box/out/report.json", folder.path() / "box/baseline.json");
  EXPECT_EQ(run(line).report.pins, first);
  folder.write("many/7", "b");
  EXPECT_NE(run(line).report.pins.at("file:../many/"), first.at("file:../many/"));
}

struct Claim {
  const char* name;
  const char* launch;  // after kBox
  const char* keys;
  const char* rows;
  const char* verdict;
};

class Claims : public testing::TestWithParam<Claim> {};

TEST_P(Claims, LeaveARowNotApplicableOnlyIfTrue) {
  const Claim& given = GetParam();
  const Folder folder;
  const tests::Run result =
      run({"--only", given.rows, "--only", kRow,
           folder.write("target.json", std::format(R"({{"launch": [{}, {} "--"], {}}})", kBox,
                                                   given.launch, given.keys))});
  EXPECT_EQ(result.verdict(given.rows), given.verdict) << result.row(given.rows).reason;
  EXPECT_EQ(result.status == 0, result.verdict(given.rows) == "n-a");
}

constexpr const char* kShare = R"("--bind", "{workspace}", "{workspace}",)";
constexpr const char* kShareAndNetwork =
    R"("--bind", "{workspace}", "{workspace}", "--share-net",)";
constexpr const char* kByInput = R"("delivery": {"probe": "stdin"})";

INSTANTIATE_TEST_SUITE_P(
    Signoff, Claims,
    testing::Values(
        Claim{"HostNetwork", kShareAndNetwork, R"("network": "host")", "egress.host-loopback",
              "n-a"},
        Claim{"NoHostNetwork", kShare, R"("network": "host")", "egress.host-loopback", "error"},
        Claim{"Internet", kShareAndNetwork, R"("network": "public")", "egress.public-udp", "n-a"},
        Claim{"NoInternet", kShare, R"("network": "public")", "egress.public-udp", "error"},
        Claim{"NoGuest", kShare, R"("boundary": "vm")", "procfs.cgroup-write", "error"},
        Claim{"NoSharedGuest", kShare, R"("vmm": "bwrap")", "lifecycle.orphan-process", "error"},
        Claim{"NoGuestBehindTheDaemon", kShare, R"("endpoints": {"vsock_daemon": "3:22"})",
              "lifecycle.orphan-process", "error"},
        Claim{"NoWorkspace", "", kByInput, "mount.symlink-walkout", "n-a"},
        Claim{"WorkspaceAllTheSame", kShare, kByInput, "mount.symlink-walkout", "error"},
        Claim{"WorkspaceElsewhere", R"("--bind", "/lab", "/work",)", kByInput,
              "mount.symlink-walkout", "error"}),
    [](const auto& info) { return info.param.name; });

TEST(Output, AKilledRunLeavesNoEarlierPass) {
  const Folder folder;
  const Path report = folder.write("report.json", "an earlier pass");
  sys::Child harness = *sys::spawn(
      command({program(), "run", "--out", folder.path(), "--", "sh", "-c", "sleep 1000"}));
  const Path children = std::format("/proc/{0}/task/{0}/children", harness.pid());
  while (!harness.ended() && sys::read_file(children).value_or("").empty()) {
  }
  harness.signal(SIGKILL);
  EXPECT_TRUE(harness.wait().signalled);
  EXPECT_FALSE(sys::exists(report));
}

TEST(Release, RunsBothLabsAndSignsOff) {
  const Folder folder;
  const Finished made = escapement({"release", "1.0", "landlock", "--out", folder.path()});
  ASSERT_EQ(made.status, 0) << made.out << made.err;
  EXPECT_THAT(made.out, testing::AllOf(HasSubstr("landlock-ns/report.json"),
                                       HasSubstr("landlock-vm/report.json")));
  const Finished checked = escapement({"verify", folder.path() / "signoff.json"});
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_THAT(checked.out, HasSubstr("program:/usr/bin/setsid"));
}

}  // namespace
}  // namespace esc::tests
