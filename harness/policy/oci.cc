#include "harness/policy/oci.h"

#include <algorithm>

#include "harness/policy/capabilities.h"
#include "harness/policy/json_place.h"
#include "harness/policy/seccomp_read.h"

namespace esc::policy {
namespace {

enum class Namespace { pid, network, mount, ipc, uts, user, cgroup, time };
constexpr auto names(Namespace) {
  return sys::Names<8>{"pid", "network", "mount", "ipc", "uts", "user", "cgroup", "time"};
}

// Blocked if the container gets a new namespace of this type.
Ruling judge_namespace(const sys::Node& system, Namespace type, const Assertion& file) {
  const std::string_view name = sys::name_of(type);
  constexpr std::string_view kShared =
      "the host's namespace is shared; user ids or a security module could still refuse it";
  MaybeRuling made;
  for (const sys::Node& entry : system["namespaces"].items()) {
    if (entry.required("type").choice<Namespace>() != type) continue;
    if (entry["path"].text().starts_with("/proc/self/ns/"))
      return place_of(entry, file).allows(kShared);
    if (!entry["path"].text().empty()) {
      return place_of(entry, file)
          .leaves(std::format("it joins a {} namespace that was made elsewhere", name));
    }
    if (!made) made = place_of(entry, file).blocks(std::format("a new {} namespace", name));
  }
  if (made) return *made;
  const std::size_t line = (system["namespaces"] ? system["namespaces"] : system).line();
  return file.at(line, std::format("linux.namespaces has no {}", name)).allows(kShared);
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

bool is_cap(const sys::Node& limit, double endless) {
  return limit.real() > 0 && limit.real() < endless;
}

void read_limits(const sys::Node& system, Assertion& into) {
  const sys::Node resources = system["resources"];
  const auto judge = [&](const sys::Node& limit, bool caps, std::string_view controller) {
    for (const sys::Node& raw : resources["unified"].members()) {
      if (!raw.key().starts_with(controller)) continue;
      return place_of(raw, into).leaves("a raw cgroup setting decides");
    }
    if (caps) return place_of(limit, into).blocks("a cgroup limit", "if the runtime can apply it");
    return (limit ? place_of(limit, into)
                  : into.at((resources ? resources : system).line(), "no limit in linux.resources"))
        .allows("a parent cgroup or an rlimit could still cap it");
  };
  const sys::Node memory = resources["memory"];
  const sys::Node limit = memory["limit"];
  const sys::Node swap = memory["swap"];
  const bool no_swap = swap && swap.real() == 0 && !may_run_on(Runtime::runc, into.runtime);
  const bool endless_swap =
      is_cap(limit, kEndlessBytes) && !is_cap(swap, kEndlessBytes) && !no_swap;
  Ruling size = judge(endless_swap && swap ? swap : limit,
                      is_cap(limit, kEndlessBytes) && !endless_swap, "memory.");
  if (endless_swap && size.verdict == model::Verdict::open) {
    size.caveat = "runc leaves swap unlimited unless `swap` is above 0; the host may have none";
  }
  into.state(Feature::unlimited_memory, size);
  const sys::Node pids = resources["pids"]["limit"];
  into.state(Feature::unlimited_pids, judge(pids, is_cap(pids, kEndlessPids), "pids."));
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

Status read_oci(const sys::Node& root, Assertion& into, const Engines& engines) {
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
  const Strings bounding = root["process"]["capabilities"]["bounding"].texts();
  ESC_TRY(read_seccomp(system["seccomp"], bounding, into, engines));
  check_oci_extensions(root, into);
  return {};
}

Status read_oci_config(const sys::Node& root, Assertion& into) {
  if (!root["root"] || !root["process"]) {
    return fail(R"(no runtime would load this as an OCI config.json: it has no "{}")",
                root["root"] ? "process" : "root");
  }
  return read_oci(root, into);
}

}  // namespace esc::policy
