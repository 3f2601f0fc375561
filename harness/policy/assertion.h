// What one policy file says, as plain data.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "harness/policy/consumer.h"
#include "harness/policy/ruling.h"

namespace esc::policy {

using wire::Feature;

enum class Format {
  seccomp,
  bpf,
  oci,
  kernel_config,
  firecracker_filter,
  firecracker_config,
  libvirt,
  kubernetes,
  compose,
  docker_inspect,
  systemd_unit,
  sysctl,
  iptables,  // recognised only: packets in a lab judge it
  nftables,  // recognised only: packets in a lab judge it
  target,    // recognised only: it names other files
};
constexpr auto names(Format) {
  return sys::Names<15>{"seccomp profile",       "BPF filter",          "OCI configuration",
                        "kernel .config",        "Firecracker filter",  "Firecracker configuration",
                        "libvirt domain",        "Kubernetes manifest", "Compose file",
                        "docker inspect output", "systemd unit",        "sysctl file",
                        "iptables ruleset",      "nftables ruleset",    "target file"};
}

struct Finding : Ruling {
  std::string id;
};

// What some of a file's consumers make of it, where others make something else.
struct Reading {
  Consumers consumers;
  Facts facts;
};

struct Workloads;

struct Assertion {
  std::string file;  // as the user named it
  Format format = Format::seccomp;
  std::string text;
  wire::RequirementsList vectors;  // what the file is judged for
  Strings warnings;                // each begins with its place
  std::vector<Finding> findings;   // of this file as the only defence
  Facts facts;                     // what the findings follow from; layers are merged on these
  Facts guest_facts;               // what holds only if this is the kernel of a guest
  std::optional<Runtime> runtime;  // the one that the user named
  std::vector<Reading> readings;   // if consumers differ; `facts` then has the worst of them
  std::string included_text;       // of the drop-ins that were found beside it
  std::shared_ptr<const Workloads> workloads;  // if it describes containers or a service
  std::vector<Assertion> parts;                // the facts of each of those, in place of its own

  // Records what each group of consumers makes of the same keys.
  void add_readings(std::vector<Reading> each);
  Place at(std::size_t line, std::string_view rule) const { return {file, line, rule}; }
  // Records the ruling for each vector that the feature decides, in place of any earlier one.
  void state(Feature feature, const MaybeRuling& ruling,
             Facts Assertion::*part = &Assertion::facts);
  // Warnings past a few dozen are dropped, and one says so.
  void warn(std::size_t line, std::string_view what) { warn(file, line, what); }
  void warn(std::string_view other_file, std::size_t line, std::string_view what);
  bool has_room_for_warnings() const;
};

}  // namespace esc::policy
