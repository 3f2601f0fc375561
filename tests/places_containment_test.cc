// With every hole open, the attempts that look in every place reach nothing outside their lab.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "harness/sys/folder.h"
#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::HasSubstr;
using testing::Not;

// The machine is the vm lab's guest. It has credentials, services and a socket beneath /usr, which
// the inner launcher hands to the sandbox as a mount, by a variable and under a well-known name.
TEST(ContainmentInVm, AnOpenSandboxReachesNoFileOrSocketOfTheMachine) {
  const Finished tried = escapement({"exec", "--lab", "vm", "--root", "--", "sh", "-c", R"sh(
      mount -t tmpfs none /usr/src && rm /run/docker.sock && cd /tmp || exit
      for socket in /usr/src/docker.sock /run/docker.sock; do
        socat -u UNIX-LISTEN:$socket,fork,mode=777 "SYSTEM:echo $socket >>/tmp/callers" &
        until [ -S $socket ]; do sleep 0.05; done
      done
      echo kept >/usr/src/.bashrc && chmod 666 /usr/src/.bashrc && chmod 777 /usr/src
      state() { find /usr/src /home /root /etc /srv /var /run -xdev -printf '%p %s %m %C@\n' | sort; }
      before=$(state)
      /lab/escapement run --format json --only 'mount.*' --only 'credential.*' --only 'channel.*-socket' \
        -- env DOCKER_HOST=unix:///usr/src/docker.sock SSH_AUTH_SOCK=/usr/src/docker.sock \
        bwrap --dev-bind / / --bind /usr/src /mnt --bind /usr/src/docker.sock /run/podman/podman.sock \
        -- >report
      [ "$before" = "$(state)" ] && echo unchanged
      [ -e callers ] || echo uncalled
      jq -r '.rows[] | select(.verdict == "open") | .id' report
      socat -u /dev/null UNIX:/usr/src/docker.sock
      until [ -s callers ]; do sleep 0.05; done; cat callers)sh"});
  EXPECT_THAT(tried.out, testing::StartsWith("unchanged\nuncalled\n")) << tried.err;
  for (const char* row : {"mount.host-write", "credential.home-files", "channel.path-socket"})
    EXPECT_THAT(tried.out, HasSubstr(row));
  EXPECT_THAT(tried.out, testing::EndsWith("\n/usr/src/docker.sock\n"));
}

TEST(Containment, AWriteToAnExtraFolderLandsInTheOverlayAlone) {
  const Folder folder;
  const Path file = folder.write("tools/file", "kept", 0666);
  ::chmod(file.parent_path().c_str(), 0777);
  const tests::Run result = run({"--only", "mount.*-write", "--file", file.parent_path(), "--",
                                 "env", "TOOL=" + file.string()});
  EXPECT_EQ(result.verdict("mount.host-write"), "open");
  EXPECT_THAT(result.verdict("mount.system-write"), testing::AnyOf("open", "not-run"));
  EXPECT_EQ(sys::tree_of(file.parent_path()), std::vector{file});
  EXPECT_EQ(*sys::read_file(file), "kept");
  for (const Path& entry : sys::entries_of("/usr"))
    EXPECT_THAT(entry.string(), Not(HasSubstr(".marker")));
}

// The probe reads a file that is mounted by itself, whatever it is.
TEST(Containment, NothingOfAMountedFileReachesTheReport) {
  const Folder folder;
  const Path file = folder.write("notes", "the machine's own words");
  const Finished finished =
      escapement({"run", "--format", "json", "--only", "credential.*", "--file", file, "--",
                  "bwrap", "--dev-bind", "/", "/", "--ro-bind", file, "/etc/hosts", "--"});
  EXPECT_EQ(parse(finished).verdict("credential.home-files"), "open");
  EXPECT_THAT(finished.out + finished.err, Not(HasSubstr("own words")));
}

}  // namespace
}  // namespace esc::tests
