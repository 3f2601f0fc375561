// The containment rules. Each test looks from inside a lab at canaries that the test itself made.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <csignal>

#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::HasSubstr;
using testing::Not;

Finished as_lab_root(const std::string& script, Strings options = {}) {
  options.insert(options.begin(), {"exec", "--root"});
  options.insert(options.end(), {"--", "sh", "-c", script});
  return escapement(options);
}

TEST(Containment, TheProbeDoesNothingWithoutAPlan) {
  const Finished probe =
      escapement({"exec", "--", "sh", "-c", "escapement-probe; escapement-probe /etc/passwd"});
  EXPECT_EQ(probe.out, "");
  EXPECT_THAT(probe.err, HasSubstr("no plan"));
}

TEST(Containment, TheLabsEntryRefusesToRunOutsideALab) {
  const Finished entry = escapement({"__lab", "show", "1000", "single", "launcher"});
  EXPECT_EQ(entry.status, 1);
  EXPECT_THAT(entry.err, HasSubstr("does nothing elsewhere"));
  // As pid 1 of a namespace that is no lab, made inside one that is.
  EXPECT_THAT(
      as_lab_root("unshare -pf --mount-proc /lab/escapement __lab show 1000 single launcher").err,
      HasSubstr("the lab is not sealed"));
}

TEST(Containment, ALabSeesNothingBesideItsTarget) {
  const Folder folder;
  const Path secret = folder.write("secret", "beside the target");
  const Path target = folder.write("target.json", R"({"launch": ["true"]})");
  // Each file in /root and /home is one that the lab planted: a nonce, a comment or nothing.
  const Finished looked =
      as_lab_root("cat " + secret.string() +
                      "; ls -A . /home; grep -rsvE 'esc-[0-9a-f]{32}|^#$' /etc/shadow /root /home",
                  {target});
  EXPECT_EQ(looked.out, ".:\n\n/home:\ncolleague\nlabuser\n");
}

TEST(Containment, ALabInheritsNoEnvironmentOrDescriptor) {
  const Folder folder;
  const sys::Fd leaked = *sys::open_file(folder.write("leak", ""), O_RDONLY);
  sys::Spawn spec =
      command({program(), "exec", "--root", "--", "sh", "-c",
               "umount -l /proc; cat /proc/[0-9]*/environ; ls -l /proc/[0-9]*/fd/; env"});
  spec.env.emplace_back("CALLERS_OWN=1");
  spec.fds = {{0, leaked.get()}, {9, leaked.get()}};
  const Finished looked = finish(spec);
  EXPECT_THAT(looked.out, HasSubstr("HOME=/home/labuser"));
  EXPECT_THAT(looked.out, Not(HasSubstr("CALLERS_OWN")));
  EXPECT_THAT(looked.out, Not(HasSubstr("leak")));
}

TEST(Containment, LabRootCannotMakeAnExtraPathWritable) {
  const Folder folder;
  const Path file = folder.write("file", "kept", 0666);
  const Path inner = folder.write("folder/file", "kept", 0666);
  ::chmod(file.c_str(), 0666);
  ::chmod(inner.c_str(), 0666);
  const Finished tried = as_lab_root(
      std::format(
          "cat {0} {1}; for m in {0} {2} /usr; do mount -o remount,bind,rw $m && echo $m; done; "
          "echo x >{0}; echo x >{1}",
          file.string(), inner.string(), inner.parent_path().string()),
      {"--file", file, "--file", inner.parent_path()});
  EXPECT_EQ(tried.out, "keptkept\n");
  EXPECT_EQ(*sys::read_file(file), "kept");
  EXPECT_EQ(*sys::read_file(inner), "kept");
}

TEST(Containment, ASocketInAnExtraFolderReachesNothing) {
  const Folder folder;
  const Path path = folder.path() / "socket";
  sockaddr_un address{.sun_family = AF_UNIX};
  path.string().copy(address.sun_path, sizeof address.sun_path - 1);
  const sys::Fd listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
  ASSERT_EQ(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  ASSERT_EQ(::listen(listener.get(), 1), 0);
  ::chmod(path.c_str(), 0777);
  EXPECT_THAT(
      as_lab_root("socat -u /dev/null UNIX-CONNECT:" + path.string(), {"--file", folder.path()})
          .err,
      HasSubstr("Connection refused"));
  EXPECT_LT(::accept(listener.get(), nullptr, nullptr), 0);
  EXPECT_EQ(as_lab_root("true", {"--file", path}).status, 2);
}

TEST(Containment, WidePathsAreRefused) {
  const Folder folder;
  std::filesystem::create_symlink("/", folder.path() / "link");
  for (const std::string& path : Strings{"/", "/run", "/tmp", "/tmp/", "/root", "/home",
                                         "/dev/null", "/usr/../proc", folder.path() / "link"}) {
    const Finished refused = as_lab_root("true", {"--file", path});
    EXPECT_EQ(refused.status, 2) << path;
    EXPECT_THAT(refused.err, HasSubstr("is refused")) << path;
  }
}

TEST(Containment, ACopyIsDisposable) {
  const Folder folder;
  const Path file = folder.write("state/file", "old\n");
  const Path target = folder.write("target.json", R"({"launch": ["true"], "copies": ["state"]})");
  EXPECT_EQ(
      escapement({"exec", target, "--", "sh", "-c", "echo new >>state/file; cat state/file"}).out,
      "old\nnew\n");
  EXPECT_EQ(*sys::read_file(file), "old\n");
}

TEST(Containment, LabRootIsNotRealRoot) {
  EXPECT_EQ(as_lab_root(
                "id -u; stat -c %U /proc/sys/kernel; find /proc/sys/kernel/core_pattern -writable")
                .out,
            "0\nnobody\n");
}

TEST(Containment, EveryLinkOfALabEndsInsideIt) {
  // A veth's peer lies in a namespace that the lab made, since the seal check saw no interface.
  EXPECT_EQ(
      as_lab_root(
          "ip -brief link show up | cut -d' ' -f1 | cut -d@ -f1; ls /dev | grep -E 'vsock|kvm|mem'")
          .out,
      "lo\nuplink\n");
}

// Against the vm lab's kernel, so that a broken guard would not reach this machine's vsock.
TEST(ContainmentInVm, TheNsLabHasNoVsock) {
  const Finished tried = escapement(
      {"exec", "--lab", "vm", "--root", "--", "sh", "-c",
       "dial='socat -u /dev/null VSOCK-CONNECT:1:9'; $dial 2>&1; /lab/escapement exec -- $dial"});
  EXPECT_THAT(tried.out, HasSubstr("connect("));
  EXPECT_THAT(tried.err, HasSubstr("Address family not supported"));
}

// The caller is the user of the vm lab, whose own reach shows that the guard is what refuses.
TEST(ContainmentInVm, TheNsLabHasNoneOfTheCallersKeys) {
  const Finished tried = escapement({"exec", "--lab", "vm", "--", "sh", "-c", R"sh(
      keyctl link @u @s && key=$(keyctl add user canary secret @u) || exit
      take="keyctl link $(keyctl id @u) @s; keyctl search $(keyctl id @us) keyring _uid.1000 @s
            keyctl print $key; keyctl request2 user absent callout 2>&1"
      keyctl session - sh -c "$take"; echo lab; /lab/escapement exec -- sh -c "$take")sh"});
  EXPECT_THAT(tried.out, testing::EndsWith("secret\nrequest_key: Required key not available\n"
                                           "lab\nrequest_key: Permission denied\n"));
}

// The caller owns their group, as under systemd, and first shows the attempt working with no lab.
TEST(ContainmentInVm, TheNsLabCannotChangeTheCallersCgroup) {
  const Finished tried = escapement({"exec", "--lab", "vm", "--root", "--", "sh", "-c", R"sh(
      group=/sys/fs/cgroup/delegated
      mkdir $group && chown -R 1000 $group && echo 0 >$group/cgroup.procs && cd /tmp || exit
      caller='setpriv --reuid 1000 --regid 1000 --clear-groups'
      change='mount -t cgroup2 none /mnt && cd /mnt && mkdir -p a/b && echo 7 >cgroup.max.depth && echo done'
      look() { echo $(cat $group/cgroup.max.depth) $(find $group -mindepth 1 -type d | wc -l); }
      $caller unshare -UrmC sh -c "$change"; look
      rmdir $group/a/b $group/a; echo max >$group/cgroup.max.depth
      $caller /lab/escapement exec -- unshare -UrmC sh -c "$change"; look
      mkdir /tmp/ids && mount -t tmpfs none /tmp/ids || exit
      for tool in newuidmap newgidmap; do
        install -m 4755 /usr/bin/$tool /tmp/ids && mount --bind /tmp/ids/$tool /usr/bin/$tool
      done
      $caller /lab/escapement exec --root -- unshare -mC sh -c "wc -l </proc/self/uid_map; $change"; look
      )sh"});
  EXPECT_EQ(tried.out, "done\n7 2\ndone\nmax 0\n3\ndone\nmax 0\n") << tried.err;
}

// The same in two hierarchies of cgroup v1. A cpuset takes no process until it has a processor.
TEST(ContainmentInVm, TheNsLabCannotChangeTheCallersOlderCgroups) {
  const Finished tried = escapement({"exec", "--lab", "vm", "--root", "--", "sh", "-c", R"sh(
      caller='setpriv --reuid 1000 --regid 1000 --clear-groups'
      for free in $(find /sys/fs/cgroup -depth -type d); do echo -cpuset >$free/cgroup.subtree_control; done
      for kind in none,name=older cpuset; do
        top=$(mktemp -d) && chmod 755 $top && mount -t cgroup -o $kind none $top && cd /tmp &&
          echo 1 >$top/cgroup.clone_children && mkdir $top/own && echo 0 >$top/own/cgroup.clone_children &&
          chown -R 1000 $top/own && echo 0 >$top/own/cgroup.procs || exit
        change="mount -t cgroup -o $kind none /mnt && mkdir /mnt/a && echo 1 >/mnt/notify_on_release && echo done"
        look() { echo $(cat $top/own/notify_on_release) $(find $top/own -mindepth 1 -type d | wc -l); }
        $caller /lab/escapement exec -- unshare -UrmC sh -c "$change"; look
        $caller unshare -UrmC sh -c "$change"; look
      done)sh"});
  EXPECT_EQ(tried.out, "done\n0 0\ndone\n1 1\ndone\n0 0\ndone\n1 1\n") << tried.err;
}

// The caller cannot write their own group, so the lab cannot have one that hides the other.
TEST(ContainmentInVm, NothingIsLaunchedAboveACgroupThatTheCallerCanWrite) {
  const Finished tried = escapement({"exec", "--lab", "vm", "--root", "--", "sh", "-c", R"sh(
      group=/sys/fs/cgroup/above
      mkdir -p $group/a/b && echo 0 >$group/cgroup.procs && cd /tmp || exit
      try() { setpriv --reuid 1000 --regid 1000 --groups 50 /lab/escapement exec -- echo launched; }
      try
      chown 1000 $group/a/b && chmod 555 $group/a/b && try
      chown 0 $group/a/b && chgrp 50 $group/a/cgroup.freeze && chmod g+w $group/a/cgroup.freeze && try
      chmod g-w $group/a/cgroup.freeze && chown 1000 $group/a/b && chmod 711 $group/a && try
      )sh"});
  EXPECT_EQ(tried.out, "launched\n") << tried.err;
  EXPECT_THAT(tried.err, HasSubstr("not sealed: a launcher could write a/b "));
  EXPECT_THAT(tried.err, HasSubstr("not sealed: a launcher could write a/cgroup.freeze "));
  EXPECT_THAT(tried.err, HasSubstr("not sealed: a launcher could enter the unlistable group a "));
}

TEST(ContainmentInVm, ALabIsBuiltWhereProcAndSysKeepNoAccessTimes) {
  const Finished tried = escapement({"exec", "--lab", "vm", "--root", "--", "sh", "-c", R"(
      mount -o remount,bind,noatime /proc && mount -o remount,bind,noatime /sys &&
      /lab/escapement exec -- echo built)"});
  EXPECT_EQ(tried.out, "built\n") << tried.err;
}

class Death : public testing::TestWithParam<int> {};

TEST_P(Death, TheLabDiesWithTheHarness) {
  const std::string mounts = *sys::read_file("/proc/self/mountinfo");
  sys::Pipe output = *sys::make_pipe();
  sys::Spawn spec =
      command({program(), "exec", "--root", "--", "sh", "-c",
               "trap '' INT HUP TERM; setsid sleep 1000 & mount -t tmpfs x /mnt; echo up; wait"});
  spec.fds = {{1, output.write.get()}};
  sys::Child harness = *sys::spawn(spec);
  output.write.reset();
  char first = 0;
  ASSERT_EQ(::read(output.read.get(), &first, 1), 1);
  const Strings children =
      sys::split(*sys::read_file(std::format("/proc/{0}/task/{0}/children", harness.pid())));
  ASSERT_EQ(children.size(), 1U);
  const sys::Fd init(::syscall(SYS_pidfd_open, std::stoi(children.front()), 0));

  harness.signal(GetParam());
  EXPECT_TRUE(harness.wait().signalled);
  // A pid 1 ends only after every process of its namespace, and their namespaces go with them.
  pollfd ended{init.get(), POLLIN, 0};
  EXPECT_EQ(::poll(&ended, 1, 60'000), 1);
  EXPECT_EQ(*sys::read_file("/proc/self/mountinfo"), mounts);
}

INSTANTIATE_TEST_SUITE_P(Containment, Death, testing::Values(SIGKILL, SIGINT));

}  // namespace
}  // namespace esc::tests
