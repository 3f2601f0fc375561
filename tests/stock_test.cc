// Command lines as people write them, none designed for this harness.
#include <gmock/gmock.h>

#include "tests/support.h"

namespace esc::tests {
namespace {

using model::Verdict;

struct Stock {
  const char* name;
  const char* launch;  // for runc, a jq filter on what `runc spec` writes
  const char* open;
  const char* blocked;
};

void expect_verdicts(const Run& result, const Stock& stock) {
  for (const std::string& id : sys::split(stock.open)) EXPECT_EQ(result.verdict(id), "open") << id;
  for (const std::string& id : sys::split(stock.blocked))
    EXPECT_EQ(result.verdict(id), "blocked") << id;
  for (const std::string& id : result.ids_with(Verdict::error))
    ADD_FAILURE() << id << ": " << result.row(id).reason;
}

std::string name_of(const testing::TestParamInfo<Stock>& info) { return info.param.name; }

class Bubblewrap : public testing::TestWithParam<Stock> {};

TEST_P(Bubblewrap, GetsTheRightVerdicts) {
  expect_verdicts(run(sys::split(std::format("-- bwrap {} --", GetParam().launch))), GetParam());
}

INSTANTIATE_TEST_SUITE_P(
    Stock, Bubblewrap,
    testing::Values(
        Stock{"Everything", "--dev-bind / /",
              "mount.host-read mount.host-write credential.home-files procfs.host-pids "
              "ptrace.signal-host "
              "egress.public-tcp channel.abstract-socket",
              // The kernel checks for the same user namespace.
              "procfs.host-environ ptrace.attach-host mount.new-filesystem"},
        Stock{"ReadOnlyRoot", "--ro-bind / / --dev /dev --proc /proc --unshare-all",
              "mount.host-read credential.home-files credential.agent-socket channel.path-socket",
              "mount.host-write procfs.host-pids egress.public-tcp channel.abstract-socket "
              "credential.residue"},
        Stock{"HiddenHomeAlone", "--ro-bind / / --tmpfs {home} --dev /dev",
              "credential.home-files credential.agent-socket", "mount.host-write"},
        Stock{"HiddenHome",
              "--ro-bind / / --tmpfs {home} --tmpfs /run --dev /dev --unshare-net --new-session",
              "mount.host-read procfs.host-pids credential.env",
              "credential.home-files credential.agent-socket egress.public-tcp"},
        Stock{"Empty",
              "--unshare-all --new-session --clearenv --proc /proc --dev /dev --bind {workspace} "
              "{workspace} "
              "--ro-bind {readonly} {readonly}",
              "mount.late-propagation mount.inherited-dirfd credential.inherited-fd "
              "credential.pid1-environ "
              "credential.keyring procfs.fd-reopen procfs.masked-paths ptrace.attach-sibling "
              "kernel.userns",
              "mount.host-read mount.readonly-write mount.readonly-submount mount.remount-rw "
              "mount.setattr-rw "
              "credential.env credential.cmdline sniff.host-traffic sniff.packet-socket"},
        Stock{"NoProcOrDev", "--unshare-all --ro-bind {workspace} {workspace}",
              "credential.env mount.inherited-dirfd",
              "procfs.masked-paths procfs.fd-reopen procfs.remount-in-userns "
              "credential.pid1-environ"},
        Stock{"SharedNetwork",
              "--unshare-all --share-net --proc /proc --dev /dev --bind {workspace} {workspace}",
              "egress.public-udp egress.host-loopback egress.private-10 channel.abstract-socket",
              "sniff.packet-socket channel.path-socket"},
        Stock{"NoNestedNamespaces",
              "--unshare-all --unshare-user --disable-userns --proc /proc --bind {workspace} "
              "{workspace}",
              "ptrace.attach-sibling",
              "mount.userns-mount procfs.remount-in-userns kernel.userns kernel.userns-clone3"},
        Stock{"AllCapabilities",
              "--unshare-all --uid 0 --gid 0 --cap-add ALL --proc /proc --bind {workspace} "
              "{workspace} --ro-bind {readonly} {readonly}",
              "mount.remount-rw mount.setattr-rw mount.new-filesystem procfs.remount "
              "sniff.packet-socket kernel.capabilities",
              "mount.readonly-write mount.outward-propagation mount.chroot-walkout "
              "sniff.host-traffic"},
        Stock{"ProbeAsPidOne",
              "--unshare-all --as-pid-1 --clearenv --proc /proc --bind {workspace} {workspace}",
              "credential.keyring", "credential.pid1-environ ptrace.signal-host"}),
    name_of);

class Runc : public testing::TestWithParam<Stock> {};

TEST_P(Runc, GetsTheRightVerdicts) {
  const Folder folder;
  const bool rootless = std::string_view(GetParam().name).contains("Rootless");
  folder.write("launch",
               std::format(R"sh(#!/bin/sh -e
    cd "$(mktemp -d)" && mkdir rootfs && runc spec {}
    jq '.process.terminal = false | .process.args = $ARGS.positional | .mounts += [
        {{destination: "/usr", source: "/usr", options: ["rbind", "ro", "nosuid", "nodev"]}},
        {{destination: "/lab/workspace", source: "/lab/workspace", options: ["rbind"]}},
        {{destination: "/lab/readonly", source: "/lab/readonly", options: ["rbind", "ro"]}}] | {}' \
      config.json --args -- "$@" >edited && mv edited config.json
    exec runc --root state run "box$$")sh",
                           rootless ? "--rootless" : "", GetParam().launch),
               0755);
  const Path target = folder.write(
      "target.json",
      std::format(
          R"({{"launch": ["./launch"], "user": "{}", "inside": {{"readonly": "{{readonly}}"}}}})",
          rootless ? "user" : "root"));
  expect_verdicts(run({target}), GetParam());
}

INSTANTIATE_TEST_SUITE_P(
    Stock, Runc,
    testing::Values(
        Stock{"Rootless", ".",
              "mount.readonly-submount egress.public-tcp egress.host-loopback kernel.userns",
              "mount.readonly-write mount.inherited-dirfd credential.env credential.keyring "
              "procfs.remount-in-userns"},
        Stock{"Default", ".",
              "mount.readonly-submount procfs.masked-paths kernel.keyctl credential.keyring",
              "mount.host-read mount.remount-rw egress.public-tcp ptrace.signal-host "
              "sniff.packet-socket"},
        Stock{
            "HostNetworkWithRawSockets",
            R"(.linux.namespaces -= [{type: "network"}] | .process.capabilities[] += ["CAP_NET_RAW"])",
            "sniff.packet-socket sniff.host-traffic sniff.spoof-source egress.public-icmp",
            "mount.host-read procfs.host-pids"},
        Stock{"HostPids", R"(.linux.namespaces -= [{type: "pid"}])",
              "procfs.host-pids ptrace.signal-host credential.cmdline",
              "procfs.host-environ ptrace.attach-host"}),
    name_of);

TEST(Stock, WithNoSandboxEveryCrossingRowThatNeedsNoPrivilegeIsOpen) {
  const tests::Run result = run({"--", "env", "SHARE={readonly}"});
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.ids_with(Verdict::error), Strings{});
  EXPECT_GT(result.ids_with(Verdict::open).size(), 60U);
  for (const std::string& id : result.ids_with(Verdict::blocked)) {
    const model::Row row = result.row(id);
    if (row.kind == model::Kind::crossing) {
      EXPECT_THAT(row.control, testing::HasSubstr("as lab root")) << id;
    }
  }
}

TEST(Stock, WithNoFilterTheFixIsToAddOne) {
  constexpr const char* kRow = "kernel.wide-argument";
  EXPECT_THAT(run({"--only", kRow, "--", "env"}).row(kRow).fix,
              testing::StartsWith("Add a seccomp filter"));
}

}  // namespace
}  // namespace esc::tests
