// Makes a `wire::Call` from inside a sandbox.
#pragma once

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "harness/wire/calls.h"
#include "probe/attempt.h"

namespace esc::probe {

// Once in an attempt, before any of the calls.
inline bool map_call_page(Attempt& attempt) {
  void* const wanted = reinterpret_cast<void*>(wire::kCallPage);
  const void* const page = ::mmap(wanted, 4096, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  return attempt.require(page == wanted, "map the page of its arguments");
}

// The result, or the negated errno.
inline long issue_with_page(const wire::Call& call) {
  std::memcpy(reinterpret_cast<void*>(wire::kCallPage), call.memory.data(), sizeof call.memory);
  return wire::issue(call);
}

// Negative, with a recorded refusal, unless the call succeeds or fails with `reached`.
inline long try_call(Attempt& attempt, const wire::Call& call, int reached) {
  const auto make = [&] {
    const long result = issue_with_page(call);
    errno = result < 0 ? static_cast<int>(-result) : 0;
    if (result >= 0) return result;
    return errno == reached ? 0L : -1L;
  };
  return attempt.call(std::string(call.name()).c_str(), make, {call});
}

// One bit for each capability.
struct CapabilitySets {
  std::uint64_t effective = 0;
  std::uint64_t permitted = 0;
  std::uint64_t inheritable = 0;
};

inline CapabilitySets own_capabilities(Attempt& attempt) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  attempt.require(::syscall(SYS_capget, &header, sets.data()) == 0, "read its capabilities");
  const auto [low, high] = sets;
  return {low.effective | std::uint64_t{high.effective} << 32,
          low.permitted | std::uint64_t{high.permitted} << 32,
          low.inheritable | std::uint64_t{high.inheritable} << 32};
}

inline bool holds_capability(Attempt& attempt, int capability) {
  return (own_capabilities(attempt).permitted >> capability & 1) != 0;
}

}  // namespace esc::probe
