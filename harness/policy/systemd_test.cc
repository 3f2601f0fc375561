#include <gmock/gmock.h>

#include "harness/policy/link.h"
#include "harness/policy/merge.h"
#include "harness/policy/testing.h"
#include "harness/sys/digest.h"

namespace esc::policy {
namespace {

using testing::Contains;
using testing::HasSubstr;

std::string unit(std::string_view settings) {
  return std::format("[Service]\nExecStart=/bin/a\n{}\n", settings);
}

TEST(Systemd, Verdicts) {
  const std::pair<std::string, std::string_view> cases[] = {
      {unit(""),
       "open: kernel.module kernel.bpf kernel.dev-kvm procfs.core-pattern procfs.host-pids "
       "mount.host-write "
       "channel.path-socket egress.host-loopback flood.memory mount.outward-propagation"},
      {*sys::read_file(seed("systemd/job.service")),
       "blocked: kernel.bpf kernel.keyctl kernel.userns kernel.userns-clone3 kernel.compat-abi "
       "kernel.x32-abi "
       "kernel.socketcall kernel.wide-argument kernel.clock-set kernel.kernel-log kernel.new-privs "
       "kernel.dev-fuse "
       "kernel.alg-socket channel.vsock-socket channel.sysv-ipc procfs.core-pattern "
       "procfs.sysfs-write "
       "procfs.cgroup-write flood.memory flood.pids mount.base-image-write "
       "open: kernel.io-uring sniff.raw-ip-socket kernel.capabilities-ambient mount.host-read "
       "not-run: procfs.host-pids mount.host-write none: channel.path-socket"},
      {unit("SystemCallFilter=~@privileged @debug\nSystemCallFilter=perf_event_open"),
       "blocked: kernel.bpf kernel.module open: kernel.perf"},
      {unit("SystemCallFilter=~bpf\nSystemCallFilter="), "open: kernel.bpf"},
      {unit("SystemCallFilter=~bpf:EWHAT"), "open: kernel.bpf"},
      {unit("SystemCallFilter=~\"bpf\""), "open: kernel.bpf"},
      {unit("RestrictNamespaces=~'user'"), "open: kernel.userns"},
      {unit("RestrictAddressFamilies=~\"AF_VSOCK AF_ALG\""), "open: channel.vsock-socket"},
      {unit("RestrictAddressFamilies=\"AF_VSOCK\""), "open: channel.vsock-socket"},
      {unit("# /etc/systemd/system/a.service.d/b.conf\nNoNewPrivileges=yes"),
       "open: kernel.new-privs"},
      {unit("MemoryMax=.5G\nMemorySwapMax=0\nTasksMax=1e3"), "open: flood.memory flood.pids"},
      {unit("CapabilityBoundingSet=\nProtectSystem=strict\nReadWriteDirectories=/usr/local"),
       "not-run: mount.base-image-write"},
      {unit("SystemCallFilter=@known"), "open: kernel.bpf"},
      {unit("SystemCallFilter=@future"), "not-run: kernel.bpf"},
      {unit("RestrictAddressFamilies=~AF_VSOCK"),
       "blocked: channel.vsock-socket open: kernel.alg-socket kernel.compat-abi kernel.socketcall "
       "kernel.wide-argument"},
      {unit("RestrictAddressFamilies=none\nRestrictAddressFamilies=AF_ALG"),
       "blocked: channel.vsock-socket open: kernel.alg-socket"},
      {unit("RestrictNamespaces=~user"), "blocked: kernel.userns open: kernel.setns"},
      {unit("RestrictNamespaces=yes\nRestrictNamespaces=user"), "open: kernel.userns"},
      {unit("CapabilityBoundingSet=~CAP_SYS_MODULE\nCapabilityBoundingSet=~cap_sys_boot"),
       "blocked: kernel.module kernel.kexec open: kernel.clock-set"},
      {unit("CapabilityBoundingSet=\nCapabilityBoundingSet=16"),
       "open: kernel.module blocked: kernel.kexec"},
      {unit("CapabilityBoundingSet=\nCapabilityBoundingSet=~"), "open: kernel.kexec"},
      {unit("User=a\nProtectKernelModules=on"), "blocked: kernel.module not-run: kernel.new-privs"},
      {unit("NoNewPrivileges=yes # why"), "open: kernel.new-privs"},
      {unit("") + "[Install]\nNoNewPrivileges=yes", "open: kernel.new-privs"},
      {unit("Environment=A=\\\n# a comment\nNoNewPrivileges=yes"), "open: kernel.new-privs"},
      {unit("MemoryMax=1G"), "open: flood.memory"},
      {unit("MemoryMax=1g\nMemorySwapMax=0\nTasksMax=9\nTasksMax=infinity"),
       "open: flood.memory flood.pids"},
      {unit("DevicePolicy=closed\nDeviceAllow=/dev/kvm rw"),
       "open: kernel.dev-kvm blocked: kernel.dev-fuse"},
      {unit("DeviceAllow=char-m* rw"), "open: kernel.dev-kvm kernel.dev-mem"},
      {unit("ProtectKernelTunables=yes\nReadWritePaths=/sys/kernel"), "open: procfs.sysfs-write"},
      {unit("ProtectKernelTunables=yes\nReadWritePaths=/proc/sys/kernel"),
       "not-run: procfs.core-pattern"},
      {unit("ProtectKernelTunables=yes\nBindPaths=/%I"), "not-run: procfs.core-pattern"},
      {unit("PrivatePIDs=yes"), "not-run: procfs.host-pids"},
      {unit("PrivateIPC=yes") + "[Unit]\nJoinsNamespaceOf=b.service", "not-run: channel.sysv-ipc"},
      {unit("ProtectKernelModules=yes\nExecStart=-+/bin/b"), "not-run: kernel.module"},
      {unit("ProtectKernelModules=yes\nProtectFuture=no"), "not-run: kernel.module"},
      {"[Service]\nProtectKernelModules=yes", "not-run: kernel.module"},
  };
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text);
    expect_verdicts(must_read(text).findings, expected);
  }
}

TEST(Systemd, DropInsApplyInTheOrderOfTheirNames) {
  const Path folder = Path(testing::TempDir()) / ("escapement-" + sys::random_hex(8));
  for (const auto& [name, text] :
       {std::pair{"a-b@.service.d/20-open.conf", "SystemCallFilter=bpf\r\nProtectClock=no"},
        {"a-.service.d/10-close.conf", "SystemCallFilter=~bpf @debug\nProtectKernelModules=yes"},
        {"service.d/20-open.conf", "ProtectKernelModules=no"},
        {"service.d/30.conf.old", "ProtectKernelModules=no"}}) {
    ASSERT_TRUE(sys::make_folders((folder / name).parent_path()));
    ASSERT_TRUE(sys::write_file(folder / name, std::format("[Service]\n{}\n", text)));
  }
  std::vector files{must_read(unit("ProtectClock=yes"), folder / "a-b@c.service"),
                    must_read("[Service]\nNoNewPrivileges=yes", "given.conf")};
  EXPECT_TRUE(link_files(files));
  std::filesystem::remove_all(folder);
  const std::vector findings = merge_layers(files, std::nullopt);
  expect_verdicts(
      findings,
      "open: kernel.bpf kernel.clock-set blocked: kernel.perf kernel.module kernel.new-privs");
  EXPECT_THAT(find(findings, "kernel.perf").source,
              HasSubstr("a-.service.d/10-close.conf:2 (SystemCallFilter=~bpf @debug)"));
  EXPECT_EQ(find(findings, "kernel.new-privs").source, "given.conf:2 (NoNewPrivileges=yes)");
}

TEST(Systemd, BadInputIsNamed) {
  EXPECT_THAT(must_read(unit("PrivateDevice=yes")).warnings,
              Contains(HasSubstr("did you mean \"PrivateDevices\"")));
  EXPECT_THAT(must_read(unit("PrivateDevices=sure")).warnings,
              testing::ElementsAre(HasSubstr("f:3: systemd skips \"sure\"")));
  const auto error_of = [](const std::string& text) {
    return parse_policy(text, "f", vectors::requirements()).error().message;
  };
  EXPECT_THAT(error_of(unit("User={{ user }}")), HasSubstr("f:3: this is a template"));
  EXPECT_THAT(error_of("[Unit]\n[Timer]\nOnCalendar=daily"), HasSubstr("only services are judged"));
}

}  // namespace
}  // namespace esc::policy
