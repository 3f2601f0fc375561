#include "harness/policy/testing.h"

namespace esc::policy {
namespace {

// Each verdict here was worked out from the file's own text.
TEST(Samples, RealFiles) {
  const char* const folder = std::getenv("ESCAPEMENT_SAMPLES");
  if (folder == nullptr) GTEST_SKIP() << "ESCAPEMENT_SAMPLES names no folder of real policy files";
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"docker-default.seccomp.json",
       "blocked: kernel.userns kernel.userns-clone3 kernel.setns kernel.bpf kernel.io-uring "
       "kernel.perf kernel.keyctl kernel.module kernel.kexec kernel.alg-socket "
       "kernel.compat-abi kernel.x32-abi channel.vsock-socket mount.new-filesystem "
       "mount.open-by-handle ptrace.getfd-host "
       "open: kernel.socketcall kernel.wide-argument kernel.clock-set ptrace.attach-sibling "
       "sniff.packet-socket channel.tty-inject mount.device-node not-run: kernel.kernel-log "
       "kernel.userfaultfd"},
      {"podman-default.seccomp.json",
       "blocked: kernel.bpf kernel.io-uring kernel.perf kernel.module "
       "kernel.kexec mount.open-by-handle open: kernel.userns kernel.setns kernel.keyctl "
       "kernel.alg-socket kernel.kernel-log channel.vsock-socket mount.new-filesystem"},
      {"firecracker-x86_64.seccomp.json", "blocked: host.vmm-seccomp"},
      {"firecracker-unimplemented.seccomp.json", "open: host.vmm-seccomp"},
      {"firecracker-vm-config.json",
       "open: mount.base-image-write flood.disk-rate "
       "blocked: egress.public-tcp channel.vsock-host flood.memory"},
      {"firecracker-guest-6.1.config",
       "blocked: kernel.module kernel.x32-abi kernel.dev-kvm kernel.alg-socket "
       "open: kernel.userns kernel.kexec kernel.io-uring kernel.compat-abi channel.vsock-socket"},
      {"oci-spec-example.config.json",
       // Its hooks could change any mount or limit.
       "blocked: channel.sysv-ipc kernel.new-privs kernel.capabilities kernel.module "
       "mount.new-filesystem sniff.packet-socket "
       "open: kernel.userns kernel.bpf kernel.netfilter procfs.masked-paths "
       "not-run: procfs.host-pids procfs.sysctl-write procfs.cgroup-write procfs.sysfs-write "
       "mount.base-image-write kernel.dev-kvm flood.memory flood.pids flood.disk-rate"},
      {"libvirt-existing.domain.xml",
       "blocked: mount.host-read channel.vsock-host flood.memory open: flood.disk-rate "
       "flood.net-rate sniff.spoof-source not-run: egress.public-tcp mount.base-image-write"},
      {"libvirt-all-settings.domain.xml",
       "open: mount.host-read flood.disk-rate not-run: flood.memory channel.vsock-host"},
      {"nft-init.ruleset.json", "none: egress.public-tcp"},
  };
  for (const auto& [name, expected] : cases) {
    SCOPED_TRACE(name);
    const auto engine = sys::from_name<Runtime>(name.substr(0, name.find('-')));
    const auto assertion = read_policy(Path(folder) / name, vectors::requirements(), engine);
    ASSERT_TRUE(assertion) << assertion.error().message;
    expect_verdicts(assertion->findings, expected);
  }
}

}  // namespace
}  // namespace esc::policy
