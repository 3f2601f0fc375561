// Classic BPF as seccomp runs it.
#pragma once

#include <linux/filter.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "harness/policy/ruling.h"
#include "harness/sys/result.h"
#include "harness/wire/calls.h"

namespace esc::policy {

struct FilterResult {
  std::uint32_t action = 0;     // SECCOMP_RET_*, with its data
  std::size_t instruction = 0;  // the last one run, counted from 1
  bool read_address = false;    // it looked at the caller's instruction pointer
};

// An array of sock_filter, as bubblewrap's --seccomp takes it. What the kernel would refuse to load
// is an error.
Result<std::vector<sock_filter>> decode_filter(std::string_view bytes);

inline std::string_view bytes_of(std::span<const sock_filter> program) {
  return {reinterpret_cast<const char*>(program.data()), program.size_bytes()};
}

// The program comes from `decode_filter`.
FilterResult run_filter(std::span<const sock_filter> program, const wire::Call& call);

// What the kernel makes of a filter's answer.
Ruling rule_on(std::uint32_t action, const Place& place);

}  // namespace esc::policy
