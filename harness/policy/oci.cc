#include "harness/policy/oci.h"

#include <algorithm>

#include "harness/policy/capabilities.h"
#include "harness/policy/json_keys.h"
#include "harness/policy/json_place.h"
#include "harness/policy/seccomp_judge.h"

namespace esc::policy {
namespace {

enum class Namespace { pid, network, mount, ipc, uts, user, cgroup, time };
constexpr auto names(Namespace) {
  return sys::Names<8>{"pid", "network", "mount", "ipc", "uts", "user", "cgroup", "time"};
}

void check_keys(const sys::Node& root, Assertion& into) {
  warn_of_unknown_keys(
      root,
      {{"",
        "ociVersion process root hostname domainname mounts hooks annotations linux solaris "
        "windows vm zos freebsd"},
       {"root", "path readonly"},
       {"mounts", "destination type source options uidMappings gidMappings"},
       {"process",
        "terminal consoleSize user args commandLine env cwd capabilities rlimits noNewPrivileges "
        "apparmorProfile oomScoreAdj scheduler selinuxLabel ioPriority execCPUAffinity"},
       {"process/user", "uid gid umask additionalGids username"},
       {"process/capabilities", "bounding effective inheritable permitted ambient"},
       {"process/rlimits", "type hard soft"},
       {"linux",
        "uidMappings gidMappings sysctl resources cgroupsPath namespaces devices netDevices "
        "seccomp rootfsPropagation maskedPaths readonlyPaths mountLabel intelRdt memoryPolicy "
        "personality timeOffsets"},
       {"linux/namespaces", "type path"},
       {"linux/devices", "path type major minor fileMode uid gid"},
       {"linux/resources", "devices memory cpu pids blockIO hugepageLimits network rdma unified"},
       {"linux/resources/devices", "allow type major minor access"},
       {"linux/resources/pids", "limit"},
       {"linux/resources/memory",
        "limit reservation swap kernel kernelTCP swappiness disableOOMKiller useHierarchy "
        "checkBeforeUpdate"},
       {"linux/resources/blockIO",
        "weight leafWeight weightDevice throttleReadBpsDevice throttleWriteBpsDevice "
        "throttleReadIOPSDevice throttleWriteIOPSDevice"}},
      into);
}

// Blocked if the container gets a new namespace of this type.
Ruling judge_namespace(const sys::Node& system, Namespace type, const Assertion& file) {
  const std::string_view name = sys::name_of(type);
  for (const sys::Node& entry : system["namespaces"].items()) {
    if (entry.required("type").choice<Namespace>() != type) continue;
    const Place place = place_of(entry, file);
    if (entry["path"].text().empty()) return place.blocks(fmt::format("a new {} namespace", name));
    return place.leaves(fmt::format("it joins a {} namespace that was made elsewhere", name));
  }
  const std::size_t line = (system["namespaces"] ? system["namespaces"] : system).line();
  return file.at(line, fmt::format("linux.namespaces has no {}", name))
      .allows(
          "the host's namespace is shared; user ids or a security module could still refuse it");
}

void read_namespaces(const sys::Node& root, Assertion& into) {
  const sys::Node system = root["linux"];
  into.state(Feature::host_pids, judge_namespace(system, Namespace::pid, into));
  into.state(Feature::host_ipc, judge_namespace(system, Namespace::ipc, into));
  Ruling network = judge_namespace(system, Namespace::network, into);
  into.state(Feature::host_network, network);
  if (network.verdict == model::Verdict::blocked) {
    network = {.source = network.source, .caveat = "whatever connects the namespace decides"};
  }
  into.state(Feature::host_loopback, network);

  const Place terminal = place_of(root["process"], "terminal", into);
  into.state(Feature::callers_terminal,
             root["process"]["terminal"].boolean()
                 ? terminal.blocks("a terminal of its own")
                 : terminal.leaves("the runtime decides whether the caller's terminal is kept"));
  into.state(
      Feature::callers_keyring,
      place_of(root, "process", into).leaves("the runtime decides on a new session keyring"));
}

void read_limits(const sys::Node& system, Assertion& into) {
  const sys::Node resources = system["resources"];
  const auto judge = [&](const sys::Node& limit, bool caps, std::string_view unified) {
    if (const sys::Node raw = resources["unified"][unified]) {
      return place_of(raw, into).leaves("a raw cgroup setting decides");
    }
    if (caps) return place_of(limit, into).blocks("a cgroup limit", "if the runtime can apply it");
    return (limit ? place_of(limit, into)
                  : into.at((resources ? resources : system).line(), "no limit in linux.resources"))
        .allows("a parent cgroup or an rlimit could still cap it");
  };
  const sys::Node memory = resources["memory"];
  const bool endless_swap = memory["swap"].real() < 0;
  into.state(Feature::unlimited_memory,
             judge(memory[endless_swap ? "swap" : "limit"],
                   !endless_swap && memory["limit"].real() > 0, "memory.max"));
  const sys::Node pids = resources["pids"]["limit"];
  into.state(Feature::unlimited_pids, judge(pids, pids.real() > 0, "pids.max"));
  Ruling rate = judge(resources["blockIO"]["throttleWriteBpsDevice"], false, "io.max");
  for (const char* const key : {"throttleWriteBpsDevice", "throttleWriteIOPSDevice"}) {
    if (resources["blockIO"][key].items().empty()) continue;
    rate = place_of(resources["blockIO"][key], into)
               .leaves("the file does not say whether the throttled device is the one written to");
  }
  into.state(Feature::unlimited_disk_rate, rate);
}

bool runs_as_host_root(const sys::Node& root, bool own_users) {
  const std::uint64_t uid = root["process"]["user"]["uid"].natural();
  if (!own_users) return uid == 0;
  return std::ranges::any_of(root["linux"]["uidMappings"].items(), [&](const sys::Node& range) {
    return range["hostID"].natural() == 0 && range["containerID"].natural() == uid;
  });
}

}  // namespace

Status read_oci(const sys::Node& root, Assertion& into) {
  check_keys(root, into);
  const sys::Node system = root["linux"];
  const Ruling users = judge_namespace(system, Namespace::user, into);
  read_privileges(root["process"], users, into);
  read_namespaces(root, into);
  read_limits(system, into);
  const bool own_users = users.verdict != model::Verdict::open;
  const Ruling mounts = judge_namespace(system, Namespace::mount, into);
  const Ruling cgroups = judge_namespace(system, Namespace::cgroup, into);
  read_oci_files(root, {own_users, runs_as_host_root(root, own_users), mounts, cgroups}, into);
  if (mounts.verdict != model::Verdict::blocked) {
    into.state(Feature::outward_propagation,
               in_series({mounts, look_up(into.facts, capability_key("CAP_SYS_ADMIN"))}));
  }
  // Docker resolves these before it writes a config.json; a runtime does not know them.
  const sys::Node profile = system["seccomp"];
  constexpr std::string_view kDockerOnly = "only Docker's own profiles have this; runc ignores it";
  if (profile["archMap"]) profile["archMap"].reject(kDockerOnly);
  for (const sys::Node& rule : profile["syscalls"].items()) {
    if (rule["name"]) rule["name"].reject(kDockerOnly);
    for (const char* const key : {"includes", "excludes"}) {
      if (!rule[key].members().empty()) rule[key].reject(kDockerOnly);
    }
  }
  return read_seccomp(profile, {}, into);
}

}  // namespace esc::policy
