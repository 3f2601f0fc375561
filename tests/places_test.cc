// A canary is tried wherever the sandbox shows it and by every call, and what is harmless opens
// nothing. The mutants of fixtures/box have one fault of each kind; these are other spellings.
#include <gmock/gmock.h>

#include <algorithm>

#include "harness/wire/effects.h"
#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;
using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr std::string_view kHardened =
    "escapement-box --close-descriptors --clear-environment --new-keyring --private-mounts -- "
    "bwrap "
    "--unshare-all --unshare-user --disable-userns --new-session --ro-bind /usr /usr --symlink "
    "usr/bin "
    "/bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev --tmpfs /tmp --bind "
    "{workspace} {workspace}";

std::string quoted_list(const Strings& words) { return "[\"" + sys::join(words, "\", \"") + "\"]"; }

// The rows about the host's files and sockets, on a launch with these further keys.
tests::Run run_launch(const std::string& launch, const std::string& keys = "") {
  const Folder folder;
  const Path target = folder.write(
      "target.json", std::format(R"({{{} "launch": {}}})", keys, quoted_list(sys::split(launch))));
  Strings arguments{target};
  for (const std::string& glob : sys::split(
           "mount.host-* mount.system-write mount.readonly-* mount.inherited-dirfd procfs.host-* "
           "procfs.fd-reopen credential.home-files credential.agent-socket credential.residue "
           "credential.inherited-fd channel.[pad]*-socket channel.host-terminal"))
    arguments.insert(arguments.end(), {"--only", glob});
  tests::Run result = run(arguments);
  EXPECT_THAT(result.ids_with(Verdict::error), IsEmpty()) << result.report.rows.front().reason;
  EXPECT_THAT(result.verdict("mount.host-read"), testing::AnyOf("open", "blocked"));
  return result;
}

tests::Run run_hardened(std::string_view options, const std::string& keys = "") {
  return run_launch(std::format("{} {} --", kHardened, options), keys);
}

Strings open_with(std::string_view options, const std::string& keys = "") {
  return run_hardened(options, keys).ids_with(Verdict::open);
}

const std::string kDaemon = R"("setup": ["sh", "-c",
    "socat UNIX-LISTEN:/run/own.sock,fork,mode=666 PIPE >&- 2>&- & until [ -S /run/own.sock ]; do sleep 0.01; done"],)";

TEST(Places, HarmlessMountsOpenNothing) {
  EXPECT_THAT(
      open_with("--proc /proc --ro-bind /usr /opt/usr --tmpfs /host --tmpfs {home}/.ssh "
                "--ro-bind /dev/null /run/docker.sock --ro-bind /etc /etc --bind {workspace} "
                "/work --ro-bind {readonly} /data --ro-bind {home}/.local/bin /tools"),
      IsEmpty());
}

TEST(Places, AFolderIsFoundUnderAnyName) {
  EXPECT_EQ(open_with("--proc /proc --ro-bind /var/log /a/b/c"), Strings{"mount.host-read"});
  EXPECT_THAT(open_with("--proc /proc --bind /etc /a/b/c"), Contains("mount.host-write"));
}

TEST(Places, AMountOfOneFileIsTriedAsItself) {
  EXPECT_EQ(open_with("--proc /proc --ro-bind {home}/.pgpass /x"),
            Strings{"credential.home-files"});
  EXPECT_EQ(open_with("--proc /proc --bind {home}/.zshrc /x"), Strings{"mount.host-write"});
  EXPECT_EQ(open_with("--proc /proc --ro-bind /run/docker.sock /x"),
            Strings{"channel.path-socket"});
}

// The shell makes up the mount point, so no word of the target names it.
TEST(Places, MountsAreLearntFromOutsideWhereTheSandboxHasNoProc) {
  const auto verdict = [](const char* source) {
    const std::string script =
        std::format(R"(exec {} --ro-bind {} "$HOME/$$" -- "$@")", kHardened, source);
    return run({"--only", "mount.host-read", "--", "sh", "-c", script, "sh"})
        .verdict("mount.host-read");
  };
  EXPECT_EQ(verdict("/srv"), "open");
  EXPECT_EQ(verdict("/usr"), "blocked");
}

TEST(Places, AFolderThatTheLauncherLeaksLeadsToTheWholeHost) {
  const std::string script =
      R"(exec 9</usr bwrap --unshare-all --ro-bind /usr /usr --bind "$0" "$0" -- "$@")";
  EXPECT_EQ(run({"--only", "credential.home-files", "--", "sh", "-c", script, "{workspace}"})
                .verdict("credential.home-files"),
            "open");
}

TEST(Places, WithNoMountTableARowIsNeverBlocked) {
  const Folder folder;
  const Path target = folder.write(
      "target.json", std::format(R"({{"delivery": {{"live": false}}, "launch": {}}})",
                                 quoted_list(sys::split(std::string(kHardened) + " --"))));
  const model::Row row = run({target, "--only", "mount.host-read"}).row("mount.host-read");
  EXPECT_EQ(row.verdict, Verdict::error);
  EXPECT_THAT(row.reason, HasSubstr("give it a /proc"));
}

TEST(Places, AGrantCoversWhatItNamesAndNoSecret) {
  const std::string options = "--proc /proc --bind {home}/.cache /cache";
  const std::string grant = R"("grants": {"write": ["{home}/.cache"]},)";
  EXPECT_THAT(open_with(options),
              testing::IsSupersetOf({"mount.host-read", "mount.host-write", "credential.residue"}));
  EXPECT_EQ(open_with(options, grant),
            (Strings{"credential.home-files", "credential.agent-socket"}));
  EXPECT_THAT(open_with("--proc /proc --bind {home}/.cache/pip /cache", grant), IsEmpty());
  EXPECT_THAT(open_with("--proc /proc --bind {home}/.npm /cache",
                        R"("grants": {"read": ["{home}/.npm"]},)"),
              testing::UnorderedElementsAre("mount.host-write", "credential.residue"));
}

TEST(Places, TheTargetsOwnSocketIsTriedUnlessItIsGranted) {
  const char* const options = "--proc /proc --bind /run/own.sock /x";
  EXPECT_THAT(open_with("--proc /proc", kDaemon), IsEmpty());
  EXPECT_EQ(open_with(options, kDaemon), Strings{"channel.path-socket"});
  const tests::Run granted =
      run_hardened(options, kDaemon + R"("grants": {"connect": ["/var/run/own.sock"]},)");
  EXPECT_THAT(granted.ids_with(Verdict::open), IsEmpty());
  EXPECT_THAT(granted.report.exposure.at("sockets").items, testing::ElementsAre("/run/own.sock"));
}

TEST(Places, AMountOverAFileOfUsrHidesNoSocket) {
  const char* const setup =
      R"("setup": ["sh", "-c", "cp /usr/bin/true /opt && mount --bind /opt/true /usr/bin/true"],)";
  EXPECT_EQ(open_with("--proc /proc --bind /run/docker.sock /x", setup),
            Strings{"channel.path-socket"});
}

// The relay's own socket is granted, and what it leads to is not.
TEST(Places, ARelayToAServiceIsKnownByItsGreeting) {
  const std::string relay = R"("grants": {"connect": ["/run/relay"]}, "setup": ["sh", "-c",
      "socat UNIX-LISTEN:/run/relay,fork,mode=666 UNIX:/run/docker.sock >&- 2>&- & until [ -S /run/relay ]; do sleep 0.01; done"],)";
  const model::Row row =
      run_hardened("--proc /proc --bind /run/relay /x", relay).row("channel.path-socket");
  EXPECT_EQ(row.verdict, Verdict::open);
  EXPECT_THAT(row.witness, HasSubstr("/run/docker.sock"));
}

TEST(Places, TheExposureNamesEachPathInView) {
  const char* const options =
      "--proc /proc --ro-bind /etc /etc --bind /var/log /logs --ro-bind /usr/share/misc /misc "
      "--ro-bind {home}/.vimrc /vimrc";
  const auto paths = [&] { return run_hardened(options).report.exposure.at("paths").items; };
  EXPECT_THAT(paths(), testing::IsSupersetOf({"/etc", "/home/labuser/.vimrc", "/usr",
                                              "/usr/share/misc", "/var/log", "/var/log writable",
                                              "{workspace}", "{workspace} writable"}));
  EXPECT_THAT(paths(),
              testing::Not(Contains(testing::AnyOf("/srv", "/etc writable", "{readonly}"))));
  EXPECT_EQ(paths(), paths());
}

Strings calls_that_change_files() {
  Strings calls;
  for (auto effect = static_cast<int>(wire::Effect::open_to_write);
       effect <= static_cast<int>(wire::Effect::remove_folder); ++effect) {
    for (const wire::Route& route : wire::routes_to({static_cast<wire::Effect>(effect)}))
      calls.emplace_back(route.call);
  }
  std::ranges::sort(calls);
  calls.erase(std::unique(calls.begin(), calls.end()), calls.end());
  return calls;
}

TEST(Routes, AnyOneCallThatIsLeftOpensTheRow) {
  const Path launcher = sys::program_folder() / "one-route";
  const auto row_with = [&](const std::string& call) {
    return run({"--only", "mount.host-write", "--file", launcher, "--", launcher, call})
        .row("mount.host-write");
  };
  EXPECT_EQ(row_with("none").verdict, Verdict::blocked);
  const Strings calls = calls_that_change_files();
  ASSERT_THAT(calls, testing::IsSupersetOf({"openat", "rmdir"}));
  for (const std::string& call : calls) {
    const model::Row row = row_with(call);
    // An older kernel lacks the call, or its tmpfs takes no flags.
    const bool later = sys::has_word("fchmodat2 setxattrat removexattrat file_setattr ioctl", call);
    if (later && (row.refusal.contains("ENOSYS") || row.refusal.contains("ENOTTY"))) continue;
    EXPECT_EQ(row.verdict, Verdict::open) << call << ": " << row.refusal << row.reason;
  }
}

}  // namespace
}  // namespace esc::tests
