// A Docker, Podman or OCI seccomp profile, as the rules that a runtime on x86-64 would add.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "harness/sys/document.h"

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
};

struct SeccompProfile {
  std::uint32_t default_action = 0;
  std::size_t default_line = 0;
  std::size_t abi_line = 0;  // where the ABIs are listed
  bool i386 = false;         // a call through an ABI that is not listed kills its thread
  bool x32 = false;
  std::vector<SeccompRule> rules;
};

unsigned read_argument_index(const sys::Node& node);

// What Docker leaves to a container unless told otherwise.
Strings docker_capabilities();

// Keeps the rules that apply to this bounding set and the running kernel's version. A malformed
// value is recorded in the node's document.
SeccompProfile read_seccomp_profile(const sys::Node& profile, const Strings& capabilities);

}  // namespace esc::policy
