// A Docker, Podman or OCI seccomp profile, as the rules that a runtime would add.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "harness/sys/document.h"
#include "harness/wire/arch.h"

namespace esc::policy {

// In libseccomp's order.
enum class Comparison { ne, lt, le, eq, ge, gt, masked_eq };
constexpr auto names(Comparison) {
  return sys::Names<7>{"SCMP_CMP_NE", "SCMP_CMP_LT", "SCMP_CMP_LE",       "SCMP_CMP_EQ",
                       "SCMP_CMP_GE", "SCMP_CMP_GT", "SCMP_CMP_MASKED_EQ"};
}

struct Condition {
  unsigned index = 0;
  Comparison comparison = Comparison::eq;
  std::uint64_t value = 0;
  std::uint64_t mask = ~std::uint64_t{0};  // the bits of the argument that are compared

  bool holds(const std::array<std::uint64_t, 6>& arguments) const;
  auto operator<=>(const Condition&) const = default;
};

struct SeccompRule {
  Strings calls;
  std::uint32_t action = 0;           // SECCOMP_RET_*, with its data
  std::vector<Condition> conditions;  // all must hold
  std::size_t line = 0;
  std::size_t position = 0;  // in "syscalls"
  bool operator==(const SeccompRule&) const = default;
};

struct SeccompProfile {
  std::uint32_t default_action = 0;
  std::size_t default_line = 0;
  std::size_t abi_line = 0;  // where the ABIs are listed
  wire::Arch arch = wire::kArch;
  std::vector<wire::Abi> other_abis;  // a call through one that is not listed kills its thread
  std::vector<SeccompRule> rules;

  bool lists(wire::Abi abi) const {
    return is_plain(abi) || std::ranges::contains(other_abis, abi);
  }
  bool operator==(const SeccompProfile&) const = default;
};

unsigned read_argument_index(const sys::Node& node);

// Which keys of a profile its loader knows.
enum class Dialect {
  oci,         // containerd, runc and crun: only those of the OCI specification
  docker,      // also name, archMap, and includes and excludes
  containers,  // Podman and CRI-O: Docker's but for minKernel, and an errno by name
};

inline constexpr std::size_t kConditionsOfCrun = 6;

struct ProfileOptions {
  Dialect dialect = Dialect::oci;
  Strings capabilities;          // the bounding set
  bool cuts_conditions = false;  // to the first kConditionsOfCrun of each rule
  // Whether a minKernel that some kernels meet and others do not falls out in favour of refusing.
  bool strict_kernel = false;
  wire::Arch arch = wire::kArch;
  bool operator==(const ProfileOptions&) const = default;
};

// Whether the profile has neither a default action nor a rule, which runtimes take for no filter.
bool is_unconfined(const sys::Node& profile);

// Fails for a well-formed profile that loaders of this dialect refuse.
Status check_loadable(const sys::Node& profile, Dialect dialect);

// Keeps the rules that such a loader applies. A malformed value is recorded in the node's document.
SeccompProfile read_seccomp_profile(const sys::Node& profile, const ProfileOptions& options);

}  // namespace esc::policy
