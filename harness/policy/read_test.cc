#include "harness/policy/read.h"

#include <gtest/gtest.h>

#include "harness/policy/testing.h"

namespace esc::policy {
namespace {

// The cgroups are mounted in this way, and cannot be mounted again.
std::string with_cgroups(std::string_view mount, std::string_view namespaces,
                         std::string_view denied = "", std::string_view held = "") {
  return oci(std::format(
      R"("process": {{"capabilities": {{"bounding": [{3}], "permitted": [{3}], "effective": [{3}]}}}},
                            "mounts": [{{"destination": "/sys/fs/cgroup", {0}}}],
                            "linux": {{"namespaces": [{{"type": "mount"}}{1}], "seccomp": {2}}})",
      mount, namespaces, denying(std::format(R"("mount", "fsopen"{})", denied)), held));
}
std::string threads(std::string_view vcpu) {
  return std::format(R"({{"vmm": {0}, "api": {0}, "vcpu": {1}}})",
                     R"({"default_action": "trap", "filter_action": "allow", "filter": []})", vcpu);
}

constexpr std::string_view kAlg = R"("args": [{"index": 0, "value": 38, "op": "SCMP_CMP_EQ"}],)";
constexpr std::string_view kFreshCgroups = R"("type": "cgroup", "options": ["ro"])";
constexpr std::string_view kI386 = R"("architectures": ["SCMP_ARCH_X86"],)";

TEST(Policy, Verdicts) {
  const std::pair<std::string, std::string_view> cases[] = {
      {"{}",
       "open: kernel.bpf kernel.compat-abi kernel.socketcall mount.new-filesystem "
       "none: kernel.capabilities egress.public-tcp"},
      {denying(R"("mount")"),
       "open: mount.new-filesystem blocked: kernel.compat-abi kernel.x32-abi"},
      {denying(R"("mount", "fsopen")"), "blocked: mount.new-filesystem mount.userns-mount"},
      {denying(R"("mount_setattr", "umount2", "mount", "open_tree", "move_mount")"),
       "open: mount.setattr-rw mount.unmask"},
      {denying(R"("mount_setattr", "open_tree_attr")"), "not-run: mount.setattr-rw"},
      {R"({"defaultAction": "SCMP_ACT_ERRNO"})", "blocked: mount.setattr-rw mount.unmask"},
      {R"({"defaultAction": "SCMP_ACT_ERRNO",
           "syscalls": [{"names": ["read", "open_tree_attr"], "action": "SCMP_ACT_ALLOW"}]})",
       "not-run: mount.setattr-rw mount.unmask"},
      {denying(R"("keyctl", "add_key")"), "open: kernel.keyctl blocked: credential.keyring"},
      {denying(R"("unshare", "clone")"),
       "blocked: kernel.userns open: kernel.userns-clone3 mount.userns-mount"},
      {denying(R"("unshare", "clone", "clone3")"),
       "blocked: mount.userns-mount open: kernel.netfilter"},
      {R"({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [
           {"names": ["clone", "getsockopt"], "action": "SCMP_ACT_ERRNO"},
           {"names": ["unshare"], "action": "SCMP_ACT_ERRNO",
            "args": [{"index": 0, "value": 268435456, "op": "SCMP_CMP_EQ"}]},
           {"names": ["socket"], "action": "SCMP_ACT_ERRNO",
            "args": [{"index": 1, "value": 3, "op": "SCMP_CMP_EQ"},
                     {"index": 1, "value": 5, "op": "SCMP_CMP_EQ"}]}]})",
       "open: kernel.userns kernel.netfilter kernel.alg-socket"},
      {denying(R"("syslog")"), "not-run: kernel.kernel-log"},
      {denying(R"("socket")", kAlg, kI386),
       "blocked: kernel.alg-socket kernel.socketcall open: kernel.wide-argument "
       "channel.vsock-socket"},
      {denying(R"("ioctl")", R"("args": [{"index": 1, "value": 21522, "op": "SCMP_CMP_EQ"}],)"),
       "blocked: channel.tty-inject open: channel.tty-inject-wide"},
      {denying(R"("socket")", R"("args": [{"index": 0, "value": 38, "op": "SCMP_CMP_EQ"},
                                          {"index": 0, "value": 40, "op": "SCMP_CMP_EQ"}],)"),
       "blocked: kernel.alg-socket channel.vsock-socket"},
      {denying(R"("bpf")", R"("includes": {"caps": ["CAP_KILL", "CAP_BPF"]},)"),
       "open: kernel.bpf"},
      {denying(R"("bpf")", R"("excludes": {"caps": ["CAP_KILL", "CAP_BPF"]},)"),
       "open: kernel.bpf"},
      {denying(R"("bpf")", R"("includes": {"minKernel": "99.0"},)"), "not-run: kernel.bpf"},
      {denying(R"("bpf")", R"("includes": {"arches": ["arm64"]},)"), "open: kernel.bpf"},
      {denying(R"("bpf")", R"("includes": {"minKernel": "3.5", "arches": ["amd64"]},)"),
       "blocked: kernel.bpf"},
      {R"({"defaultAction": "SCMP_ACT_ALLOW", "architectures": ["SCMP_ARCH_X86", "SCMP_ARCH_X32"],
           "syscalls": [{"names": ["socketcall", "read"], "action": "SCMP_ACT_ERRNO"},
                        {"names": ["socket"], "action": "SCMP_ACT_ERRNO", )" +
           std::string(kAlg) + R"("comment": ""}]})",
       "blocked: kernel.alg-socket kernel.socketcall"},
      {R"({"defaultAction": "SCMP_ACT_LOG"})", "open: kernel.bpf"},
      {R"({"defaultAction": "SCMP_ACT_TRACE"})", "not-run: kernel.bpf"},

      {oci(R"("linux": {})"),
       "open: procfs.host-pids channel.sysv-ipc kernel.new-privs flood.pids mount.base-image-write "
       "egress.host-loopback kernel.bpf not-run: kernel.capabilities kernel.module"},
      {oci(R"("linux": {"namespaces": [{"type": "pid", "path": "/proc/1/ns/pid"}]})"),
       "not-run: procfs.host-pids ptrace.attach-host"},
      {oci(R"("process": {"capabilities": {"bounding": ["CAP_SYS_MODULE", "CAP_SYS_ADMIN"]}})"),
       "open: kernel.module kernel.capabilities mount.new-filesystem blocked: kernel.clock-set"},
      {oci(R"("process": {"capabilities": {"bounding": ["CAP_SYS_MODULE", "CAP_SYS_ADMIN"]}},
              "linux": {"namespaces": [{"type": "user"}]})"),
       "blocked: kernel.module open: mount.new-filesystem"},
      {oci(R"("process": {"user": {"uid": 1}, "noNewPrivileges": true,
              "capabilities": {"bounding": ["CAP_CHOWN"], "inheritable": ["CAP_CHOWN"]}})"),
       "open: kernel.capabilities-inheritable blocked: kernel.capabilities "
       "kernel.capabilities-bounding kernel.capabilities-permitted kernel.capabilities-ambient"},
      {oci(R"("process": {"capabilities": {"bounding": ["CAP_KILL"]}})"),
       "open: kernel.capabilities-bounding kernel.capabilities-effective "
       "blocked: kernel.capabilities kernel.capabilities-inheritable"},
      {oci(R"("linux": {"namespaces": [{"type": "pid"}]})"),
       "blocked: ptrace.limits-host ptrace.priority-host ptrace.oom-score-host"},
      {oci(R"("linux": {})"), "open: ptrace.limits-host ptrace.vm-write-host ptrace.signal-host"},
      {denying(R"("prlimit64", "setpriority", "process_vm_readv")"),
       "blocked: ptrace.limits-host none: ptrace.priority-host open: ptrace.vm-write-sibling"},
      {denying(R"("clock_settime", "mount")", "", kI386),
       "open: kernel.compat-aliases blocked: kernel.compat-abi"},
      {denying(R"("mount")", "", kI386), "none: kernel.compat-aliases"},
      {denying(R"("clock_settime", "clock_settime64", "mount")", "", kI386),
       "blocked: kernel.compat-aliases"},
      {oci(R"("mounts": [{"destination": "/d", "source": "/s", "options": ["rbind", "rro", "rprivate"]}])"),
       "blocked: mount.readonly-submount mount.late-propagation"},
      {oci(R"("mounts": [{"destination": "/host", "source": "/", "options": ["rbind", "ro"]}],
              "linux": {"namespaces": [{"type": "pid"}], "maskedPaths": ["/proc/sys"]})"),
       "open: mount.host-read mount.host-write procfs.sysctl-write not-run: procfs.host-pids"},
      {oci(R"("mounts": [{"destination": "/proc", "type": "proc"}, {"destination": "/p", "type": "proc"}],
              "linux": {"readonlyPaths": ["/proc/sys"]})"),
       "open: procfs.sysctl-write procfs.core-pattern"},
      {oci(R"("mounts": [{"destination": "/proc", "type": "proc"}],
              "linux": {"namespaces": [{"type": "mount"}], "readonlyPaths": ["/proc/sys"]})"),
       "open: procfs.sysctl-write blocked: procfs.core-pattern"},
      {oci(R"("mounts": [{"destination": "/sys", "type": "sysfs"},
                         {"destination": "/sys/fs/cgroup", "type": "cgroup"}],
              "linux": {"readonlyPaths": ["/sys"]})"),
       "blocked: procfs.sysfs-write open: procfs.cgroup-write"},
      {with_cgroups(kFreshCgroups, ""), "not-run: procfs.cgroup-write"},
      {with_cgroups(kFreshCgroups, "", R"(, "clone3")"), "blocked: procfs.cgroup-write"},
      {with_cgroups(kFreshCgroups, R"(, {"type": "cgroup"})"), "blocked: procfs.cgroup-write"},
      {with_cgroups(kFreshCgroups, R"(, {"type": "cgroup"})", "", R"("CAP_SYS_ADMIN")"),
       "not-run: procfs.cgroup-write"},
      {with_cgroups(R"("source": "/sys/fs/cgroup", "options": ["bind", "ro"])",
                    R"(, {"type": "cgroup"})"),
       "not-run: procfs.cgroup-write"},
      {oci(R"("linux": {"devices": [{"path": "/dev/x", "type": "c", "major": 10, "minor": 232}],
              "resources": {"devices": [{"allow": false}, {"allow": true, "type": "c", "major": 10}]}})"),
       "open: kernel.dev-kvm blocked: kernel.dev-mem"},
      {oci(R"("linux": {"resources": {"memory": {"limit": 9, "swap": -1}, "pids": {"limit": -1}}})"),
       "open: flood.memory flood.pids"},
      {oci(R"("mounts": [{"destination": "/sys", "type": "sysfs"}],
              "linux": {"readonlyPaths": ["/sys/kernel"]})"),
       "open: procfs.sysfs-write"},
      {oci(R"("mounts": [{"destination": "/sys", "source": "/sys", "options": ["bind", "rrw", "ro"]}])"),
       "open: procfs.sysfs-write"},
      {oci(R"("root": {"path": "/", "readonly": true},
              "mounts": [{"destination": "/proc", "type": "proc", "options": ["ro"]}])"),
       "open: mount.host-read procfs.sysfs-write blocked: procfs.sysctl-write"},
      {oci(R"("linux": {"namespaces": [{"type": "mount", "path": "/proc/1/ns/mnt"}]})"),
       "not-run: procfs.sysctl-write procfs.masked-paths"},
      {oci(R"("root": {"path": "/srv/image", "readonly": true}, "process": {"capabilities": {}},
              "mounts": [{"destination": "/srv", "source": "/srv", "options": ["rbind"]}])"),
       "not-run: mount.base-image-write"},

      {threads(
           R"({"default_action": "trap", "filter_action": "allow", "filter": [{"syscall": "execve"}]})"),
       "open: host.vmm-seccomp host.vmm-exec none: kernel.bpf"},
      {threads(R"({"default_action": "log", "filter_action": "trap", "filter": []})"),
       "open: host.vmm-seccomp"},
      {microvm(
           R"("drives": [{"rate_limiter": {"bandwidth": {"size": 9, "refill_time": 0}}}], "vsock": {})"),
       "open: flood.disk-rate not-run: egress.public-tcp channel.vsock-host"},
      {microvm(R"("drives": [{"path_on_host": "a", "is_root_device": true, "is_read_only": true},
                      {"path_on_host": "a", "is_read_only": false}])"),
       "open: mount.base-image-write"},

      {domain("<interface type='user'><bandwidth><outbound average='1'/></bandwidth></interface>"
              "<disk type='file'><source file='/dev/sda'/></disk>"),
       "not-run: flood.net-rate mount.host-read mount.host-write"},
      {domain(""), "blocked: mount.host-read egress.cgnat not-run: host.vmm-unprivileged"},
      {domain("<filesystem><source dir='/'/><readonly/></filesystem><vsock/>",
              "<seclabel type='none'/>"),
       "open: mount.host-read channel.vsock-host host.vmm-root blocked: mount.host-write"},
      {domain("",
              "<x:commandline xmlns:x='http://libvirt.org/schemas/domain/qemu/1.0'>"
              "<x:arg value='-sandbox'/><x:arg value='off'/></x:commandline>"),
       "not-run: mount.host-read flood.memory open: host.vmm-seccomp"},
      {domain("", "<qemu:commandline xmlns:qemu='urn:other'/>"), "not-run: mount.host-read"},

      {whole_config(
           "# CONFIG_KEXEC is not set\n# CONFIG_NET is not set\nCONFIG_KEYS=n\nCONFIG_KEYS=y"),
       "not-run: kernel.kexec blocked: channel.vsock-socket open: kernel.keyctl none: kernel.bpf"},
      {whole_config("# CONFIG_X86_X32 is not set\n#CONFIG_KEYS is not set"),
       "blocked: kernel.x32-abi none: kernel.keyctl"},
      {"# CONFIG_KEYS is not set\n# CONFIG_NET is not set\nCONFIG_IO_URING=y\n",
       "not-run: kernel.keyctl kernel.netfilter open: kernel.io-uring"},
  };
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text);
    expect_verdicts(must_read(text).findings, expected);
  }
}

TEST(Policy, SeedsReadAlikeWithAByteOrderMarkAndCrlf) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"seccomp/profile.json",
       "blocked: kernel.keyctl kernel.alg-socket kernel.wide-argument open: kernel.bpf"},
      {"oci/config.json",
       "blocked: procfs.host-pids procfs.sysctl-write procfs.kernel-memory flood.pids "
       "kernel.dev-kvm open: procfs.sysrq mount.readonly-submount channel.sysv-ipc"},
      {"firecracker_filter/firecracker-filter.json", "blocked: host.vmm-seccomp"},
      {"firecracker_config/firecracker-vm.json",
       "blocked: mount.base-image-write flood.net-rate flood.memory"},
      {"libvirt/domain.xml",
       "blocked: host.vmm-unprivileged flood.net-rate open: sniff.spoof-source"},
      {"kernel_config/kernel.config",
       "blocked: kernel.module open: kernel.userns channel.vsock-socket"},
  };
  for (const auto& [name, expected] : cases) {
    SCOPED_TRACE(name);
    const std::string text = sys::read_file(seed(name)).value_or("");
    const Assertion clean = must_read(text);
    EXPECT_FALSE(clean.facts.empty());
    expect_verdicts(clean.findings, expected);
    EXPECT_EQ(clean.warnings, Strings());
    const std::string windows = "\xef\xbb\xbf" + sys::join(sys::split(text, "\n"), "\r\n");
    EXPECT_EQ(must_read(windows).facts, clean.facts);
  }
}

TEST(Policy, AFilterThatChecksNoArchitectureLeavesTheOtherAbisOpen) {
  const auto filter = read_policy(seed("bpf/filter.bpf"), vectors::requirements());
  ASSERT_TRUE(filter);
  expect_verdicts(filter->findings, "blocked: kernel.setns open: kernel.compat-abi kernel.x32-abi");
}

TEST(Policy, CitesTheDecidingRuleAndWhatElseCouldRefuse) {
  const Assertion profile =
      must_read(sys::read_file(seed("seccomp/profile.json")).value_or(""), "p.json");
  const Finding socket = find(profile.findings, "kernel.alg-socket");
  EXPECT_EQ(socket.source, "p.json:6 (syscalls[1]: socket)");
  EXPECT_EQ(socket.refusal, "SIGSYS");
  EXPECT_EQ(socket.caveat, "with the engine's default capabilities");
  const Finding module = find(profile.findings, "kernel.module");
  EXPECT_EQ(module.source, "p.json:2 (the default action)");
  EXPECT_TRUE(module.caveat.contains("the lack of CAP_SYS_MODULE")) << module.caveat;
}

TEST(Policy, ReportsWhatTheConsumerWouldIgnore) {
  const std::pair<std::string, std::string_view> cases[] = {
      {R"({"defaultAction": "SCMP_ACT_ALLOW", "syscals": []})", R"(did you mean "syscalls"?)"},
      {denying(R"("ptarce")"), R"(f:2: "ptarce" is no system call)"},
      {denying(R"("SYS_ptrace")"), "is no system call"},
      {oci(R"("linux": {"maskedPath": []})"), "f:1: linux.maskedPath is unknown"},
      {oci(R"("process": {"noNewPrivs": true})"), "process.noNewPrivs is unknown"},
      {oci(R"("process": {"capabilities": {"ambient": ["CAP_SYSADMIN"]}})"), "is no capability"},
      {microvm(R"("drives": [], "network_interfaces": [])"),
       R"(did you mean "network-interfaces"?)"},
      {domain("<disk><read-only/></disk>"), "did you mean <readonly>?"},
      {"CONFIG_A=y\n#CONFIG_KEYS is not set\n", "f:2: Kconfig takes this for a comment"},
      {"# CONFIG_MITIGATION_RETPOLINE is not set\n", "a host's kernel"},
      {oci(R"("\u001b[2J": 1)"), R"(\x1b[2J is unknown)"},
  };
  for (const auto& [text, expected] : cases) {
    const std::string warnings = sys::join(must_read(text).warnings, "\n");
    EXPECT_TRUE(warnings.contains(expected)) << text << "\n" << warnings;
  }
}

TEST(Policy, RefusesBadInputWithItsCause) {
  std::string deep = "<domain>";
  for (int i = 0; i < 100; ++i) deep = std::format("<domain>{}</domain>", deep);
  const std::pair<std::string, std::string_view> cases[] = {
      {" \n", "f: the file is empty"},
      {R"({"defaultAction": "SCMP_)", "f:1:"},
      {std::string(100000, '['), "nested deeper"},
      {deep + "</domain>", "nested deeper"},
      {"<domain><devices>", "f:1: Start-end tags mismatch"},
      {"<!DOCTYPE domain><domain/>", "nothing beside <domain>"},
      {"<domain type='lxc'/>", "is a container"},
      {"<network/>", "expected a libvirt <domain>"},
      {std::string("\x7f"
                   "ELF\0\0\0\0",
                   8),
       "binary, and no BPF filter"},
      {std::string("\xff\xfe{\0", 4), "UTF-16"},
      {"hello", "not a seccomp profile"},
      {R"({"name": "x"})", "not a seccomp profile"},
      {"CONFIG_A=y\nCONFIG_USER_N", "f:2: expected CONFIG_NAME=VALUE"},
      {R"({"defaultAction": "SCMP_ACT_ERNO"})", R"(did you mean "SCMP_ACT_ERRNO"?)"},
      {R"({"syscalls": [{"names": ["bpf"], "action": "SCMP_ACT_ERRNO"}]})", "is required"},
      {denying(R"("bpf")", R"("args": [{"index": 6, "op": "SCMP_CMP_EQ"}],)"), "arguments 0 to 5"},
      {oci(R"("Mounts": [])"), "not every runtime reads this spelling"},
      {R"({"image": {"image": "a"}, "linux": {"security_context": {}}})", R"(it has no "root")"},
      {R"({"root": {"path": "a"}, "ociVersion": "1.0.2"})", R"(it has no "process")"},
      {R"({"machine-config": {"mem_size_mib": 1}})", R"("boot-source" is required)"},
      {microvm(R"("vsock": {})"), R"("drives" is required)"},
      {"<domain type='kvm'><devices/></domain>", "libvirt requires"},
      {R"({"vmm": {"default_action": "trap", "filter_action": "allow", "filter": []}})",
       R"("api" is required)"},
  };
  for (const auto& [text, expected] : cases) {
    const auto assertion = parse_policy(text, "f", vectors::requirements());
    ASSERT_FALSE(assertion) << expected;
    EXPECT_TRUE(assertion.error().message.contains(expected)) << assertion.error().message;
  }
  const auto endless = read_policy("/dev/zero", vectors::requirements());
  ASSERT_FALSE(endless);
  EXPECT_TRUE(endless.error().message.contains("larger than the limit"));
}

TEST(Policy, OutlivesAProfileOnWhichLibseccompNeverEnds) {
  const auto rule = [](std::string_view conditions) {
    Strings args;
    for (const std::string& condition : sys::split(conditions, ",")) {
      const Strings words = sys::split(condition);
      args.push_back(
          std::format(R"({{"index": {}, "op": "SCMP_CMP_{}", "value": {}, "valueTwo": 2}})",
                      words[0], words[1], words[2]));
    }
    return R"({"names": ["ioctl"], "action": "SCMP_ACT_ALLOW", "args": [)" + sys::join(args, ",") +
           "]}";
  };
  const auto assertion = parse_policy(
      std::format(R"({{"defaultAction": "SCMP_ACT_ERRNO", {} "syscalls": [{}, {}, {}, {}]}})",
                  kI386, rule("0 LE 40, 1 EQ 2"), rule("1 LT 4294967297"),
                  rule("0 LE 40, 2 MASKED_EQ 4294967296"), rule("2 EQ 4294967296, 1 GT 1")),
      "f", vectors::requirements());
  // A later libseccomp may compile it.
  if (assertion) return expect_verdicts(assertion->findings, "blocked: kernel.bpf");
  EXPECT_TRUE(assertion.error().message.contains("libseccomp hangs")) << assertion.error().message;
}

}  // namespace
}  // namespace esc::policy
