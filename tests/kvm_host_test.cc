// The vm lab stands for a user's KVM host, on which the program runs again.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(KvmHost, ItsGroupGivesAnOrdinaryUserKvm) {
  const Finished tried = escapement({"exec", "--lab", "vm", "--root", "--", "sh", "-c", R"sh(
      : </dev/kvm && cd /tmp && mknod -m 660 kvm c 10 232 && chgrp 36 kvm && mount --bind kvm /dev/kvm || exit
      kvm() { setpriv --reuid 1000 "$@" /lab/escapement doctor -- env | sed -n 's/^.. *KVM  *//p'; }
      kvm --regid 1000 --clear-groups
      kvm --regid 1000 --groups 36
      for tool in newuidmap newgidmap; do
        install -m 4755 /usr/bin/$tool . && mount --bind $tool /usr/bin/$tool
      done
      kvm --regid 1000 --groups 36
      kvm --regid 36 --groups 1000
      )sh"});
  const auto works = testing::AnyOf("emulated", "nested");
  EXPECT_THAT(sys::split(tried.out, "\n"),
              ElementsAre(HasSubstr("may not open /dev/kvm"), works, works, works))
      << tried.err;
}

// As on hardware, the vCPU is gone soon after the start, and here even before the probe prints.
TEST(KvmHost, AGuestThatLastsATenthOfASecondIsSeen) {
  const Folder folder;
  folder.write("launch", R"(#!/usr/bin/python3 -IS
import fcntl, os, sys, time
KVM_CREATE_VM, KVM_CREATE_VCPU = 0xAE01, 0xAE41
machine: int = fcntl.ioctl(os.open("/dev/kvm", os.O_RDWR), KVM_CREATE_VM, 0)
cpu: int = fcntl.ioctl(machine, KVM_CREATE_VCPU, 0)
for _ in range(10):
    time.sleep(0.01)
os.close(cpu)
os.execv(sys.argv[1], sys.argv[1:])
)",
               0755);
  const Path target = folder.write("target.json", R"({"launch": ["./launch"], "vmm": "python3*"})");
  const tests::Run result =
      run({target, "--lab", "vm", "--tier", "kvm", "--only", "mount.host-read"});
  EXPECT_THAT(result.report.problems, testing::IsEmpty());
  EXPECT_EQ(result.row("mount.host-read").evidence, model::Evidence::observed_kvm);
}

TEST(LabSize, TheVmLabHasWhatIsAskedFor) {
  const Folder folder;
  const Path target =
      folder.write("target.json", R"({"launch": ["env"], "lab": {"cpus": 2, "disk_mib": 1500}})");
  const Finished looked = escapement(
      {"exec", target, "--lab-memory", "4500", "--", "sh", "-c",
       "nproc; df -m --output=size / | tail -1 | tr -d ' '; free -g | awk '/Mem/{print $2}'"});
  EXPECT_EQ(looked.out, "2\n1500\n4\n") << looked.err;
}

TEST(LabSize, OneThatCannotBeIsRefused) {
  const auto complaint = [](const Strings& options) {
    Strings words{"run", "box"};
    words.insert(words.end(), options.begin(), options.end());
    const Finished refused = escapement(words);
    EXPECT_EQ(refused.status, 2);
    return refused.err;
  };
  EXPECT_THAT(complaint({"--lab-memory", "4G"}),
              HasSubstr("--lab-memory: expected a whole number"));
  EXPECT_THAT(complaint({"--lab-cpus", "0"}), HasSubstr("from 1 to 64"));
  EXPECT_THAT(complaint({"--lab", "ns", "--lab-disk", "2048"}), HasSubstr("is for --lab vm"));
  EXPECT_THAT(complaint({"--lab-memory", "2048", "--lab-disk", "2048"}),
              HasSubstr("needs 3072 MiB"));
}

}  // namespace
}  // namespace esc::tests
