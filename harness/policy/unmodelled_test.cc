#include "harness/policy/unmodelled.h"

#include <nlohmann/json.hpp>

#include "harness/policy/testing.h"

namespace esc::policy {
namespace {

using Cases = std::vector<std::pair<std::string, std::string_view>>;

void expect_each(const Cases& cases) {
  for (const auto& [text, expected] : cases) {
    SCOPED_TRACE(text);
    expect_verdicts(must_read(text).findings, expected);
  }
}

// A sound container with one more mount, and then a merge patch.
std::string container(std::string_view patch, std::string_view mount = "") {
  auto config = nlohmann::json::parse(oci(R"("process": {"capabilities": {}},
      "mounts": [{"destination": "/proc", "type": "proc"}, {"destination": "/dev", "type": "tmpfs"}],
      "linux": {"namespaces": [{"type": "mount"}, {"type": "pid"}], "readonlyPaths": ["/proc/sys"],
                "resources": {"memory": {"limit": 4096, "swap": 4096}, "pids": {"limit": 9}},
                "seccomp": {"defaultAction": "SCMP_ACT_ERRNO"}})"));
  if (!mount.empty()) config["mounts"].push_back(nlohmann::json::parse(mount));
  config.merge_patch(nlohmann::json::parse(patch));
  return config.dump();
}

std::string binding(std::string_view source) {
  return container(
      "{}",
      std::format(R"({{"destination": "/x", "source": "{}", "options": ["rbind"]}})", source));
}

// With the host's /dev, so that only these rules keep a device closed.
std::string device_rules(std::string_view rules) {
  return container(std::format(R"({{"linux": {{"resources": {{"devices": [{}]}}}}}})", rules),
                   R"({"destination": "/dev", "source": "/dev", "options": ["rbind"]})");
}

TEST(Unmodelled, OciKeysHooksAndAnnotations) {
  expect_each({
      {container(R"({"_note": "a", "annotations": {"a.example/b": "c"}})"),
       "blocked: procfs.core-pattern procfs.host-pids kernel.bpf flood.memory flood.pids "
       "kernel.dev-kvm kernel.userfaultfd"},
      {container(R"({"linux": {"later": 1}})"),
       "not-run: procfs.core-pattern procfs.host-pids kernel.bpf open: channel.sysv-ipc"},
      {container(R"({"linux": {"seccomp": {"later": 1}}})"),
       "not-run: kernel.bpf blocked: procfs.core-pattern"},
      {container(R"({"linux": {"resources": {"later": 1}}})"),
       "not-run: flood.pids blocked: kernel.bpf"},
      {container(R"({"hooks": {"createRuntime": [{"path": "/a"}]}})"),
       "not-run: procfs.core-pattern kernel.dev-kvm flood.pids blocked: kernel.bpf"},
      {container(R"({"annotations": {"run.oci.seccomp_bpf_data": "AA=="}})"),
       "not-run: kernel.bpf blocked: flood.pids"},
      {container(R"({"annotations": {"org.systemd.property.TasksMax": "0"}})"),
       "not-run: flood.pids blocked: kernel.bpf"},
  });
}

TEST(Unmodelled, OciMounts) {
  expect_each({
      {binding("/srv"), "blocked: procfs.core-pattern none: channel.path-socket"},
      {binding("../../../proc"), "not-run: procfs.core-pattern kernel.dev-kvm blocked: kernel.bpf"},
      {binding("/var/run/../proc"), "not-run: procfs.core-pattern"},
      {binding("/proc/1/root"), "not-run: procfs.core-pattern"},
      {binding("/var/run"), "open: channel.path-socket"},
      {binding("/var/run/containerd"), "not-run: channel.path-socket"},
      {binding("/run/shm"), "open: channel.posix-shm"},
      {container("{}", R"({"destination": "/x", "type": "overlay"})"),
       "not-run: procfs.core-pattern"},
      {container("{}", R"({"destination": "/proc", "type": "tmpfs", "options": ["remount"]})"),
       "not-run: procfs.core-pattern"},
      {container(R"({"linux": {"readonlyPaths": ["/proc/a/../sys"], "maskedPaths": ["", "/"]}})"),
       "open: procfs.core-pattern"},
  });
}

TEST(Unmodelled, OciLimits) {
  const auto swap = [](std::string_view value) {
    return container(
        std::format(R"({{"linux": {{"resources": {{"memory": {{"swap": {}}}}}}}}})", value));
  };
  for (const std::string_view value : {"null", "-1", "0"})
    expect_verdicts(must_read(swap(value)).findings, "open: flood.memory");
  expect_verdicts(must_read(swap("0"), "f", Runtime::crun).findings, "blocked: flood.memory");
}

TEST(Unmodelled, OciDeviceRules) {
  const std::string deny = R"({"allow": false, "access": "rwm"})";
  const std::string allow = R"({"allow": true, "access": "rwm"})";
  const auto misc = [](bool allowed, std::string_view more) {
    return std::format(R"(, {{"allow": {}, "type": "c", "major": 10, {}}})", allowed, more);
  };
  const std::string kvm = R"("minor": 232, "access": "rw")";
  expect_each({
      {device_rules(deny + misc(true, R"("access": "m")")),
       "blocked: kernel.dev-kvm kernel.userfaultfd"},
      {device_rules(deny + misc(true, kvm)), "open: kernel.dev-kvm blocked: kernel.userfaultfd"},
      {device_rules(deny + misc(true, R"("minor": 126, "access": "rw")")),
       "blocked: kernel.dev-kvm open: kernel.userfaultfd"},
      {device_rules(allow + misc(false, kvm)), "blocked: kernel.dev-kvm open: kernel.userfaultfd"},
      {device_rules(allow + misc(false, R"("minor": 232)")), "open: kernel.dev-kvm"},
      {device_rules(allow + misc(false, R"("access": "r")") + misc(false, R"("access": "w")")),
       "open: kernel.dev-kvm"},
      {device_rules(deny + misc(true, R"("access": "rw")") + misc(false, kvm)),
       "open: kernel.dev-kvm"},
      {denying(R"("userfaultfd")"), "not-run: kernel.userfaultfd"},
  });
}

TEST(Unmodelled, LibvirtDevicesAndBackends) {
  const std::string limited = "<disk><iotune><total_iops_sec>1</total_iops_sec></iotune></disk>";
  expect_each({
      {domain(limited +
                  "<serial type='pty'/><rng><backend model='random'>/dev/urandom</backend></rng>",
              "<metadata><a xmlns='urn:a'/></metadata>"),
       "blocked: mount.host-read mount.host-write egress.public-tcp flood.disk-rate"},
      {domain(limited + "<hostdev type='pci'><readonly/></hostdev>"),
       "open: mount.host-write not-run: flood.disk-rate"},
      {domain("<hostdev type='scsi'><readonly/></hostdev>"),
       "open: mount.host-read blocked: mount.host-write"},
      {domain("<disk type='volume'/>"), "not-run: mount.host-read blocked: egress.public-tcp"},
      {domain("<disk><source file='//dev/./sda'/></disk>"), "not-run: mount.host-read"},
      {domain("<disk><backingStore type='block'/></disk>"), "not-run: mount.host-read"},
      {domain("<disk><readonly xmlns='urn:a'/></disk>"), "not-run: mount.base-image-write"},
      {domain("<filesystem><driver type='virtiofs'/><source dir='/'/><readonly/></filesystem>"),
       "not-run: mount.readonly-write mount.host-write"},
      {domain("<filesystem><driver type='path'/><source dir='/srv'/><readonly/></filesystem>"),
       "blocked: mount.readonly-write mount.host-write"},
      {domain("<filesystem><driver/><driver type='virtiofs'/><readonly/></filesystem>"),
       "not-run: mount.readonly-write"},
      {domain("<serial type='tcp'/>"), "not-run: egress.public-tcp blocked: mount.host-read"},
      {domain("<serial type='dev'/>"), "not-run: egress.public-tcp mount.host-read"},
      {domain("<rng><backend model='random'>/etc/key</backend></rng>"), "not-run: mount.host-read"},
      {domain("<shmem/>"), "not-run: mount.host-read egress.public-tcp flood.memory"},
      {domain("<emulator>/opt/wrapper</emulator>"), "not-run: egress.public-tcp"},
      {domain("", "<xen:commandline xmlns:xen='http://libvirt.org/schemas/domain/xen/1.0'/>"),
       "not-run: egress.public-tcp"},
      {"<domain type='xen'><name>g</name><os/></domain>", "not-run: egress.public-tcp"},
  });
}

TEST(Unmodelled, FirecrackerKeys) {
  expect_each({
      {microvm(R"("drives": [])"), "blocked: egress.public-tcp"},
      {microvm(R"("drives": [], "network_interfaces": [])"), "not-run: egress.public-tcp"},
  });
}

}  // namespace
}  // namespace esc::policy
