#include "harness/wire/calls.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "harness/wire/arm_program.h"

namespace esc::wire {

std::optional<Call> in_abi(Call call, Abi abi) {
  return call_number(abi, call.name()).transform([&](std::uint32_t number) {
    call.number = number;
    call.abi = abi;
    return call;
  });
}

Call aimed(Call call, const Aim& aim) {
  const auto replace = [&](std::uint64_t& value) {
    if (value == kCallPid) {
      value = aim.pid;
    } else if (value == negative(-kCallPid)) {
      value = negative(-aim.pid);
    } else if (value >> 32 == kCallPid) {
      value = halves(value & UINT32_MAX, aim.pid);
    } else if (value == kCallAddress) {
      value = aim.address;
    } else if (value == kCallFd) {
      value = aim.fd;
    }
  };
  std::ranges::for_each(call.arguments, replace);
  std::ranges::for_each(call.memory, replace);
  return call;
}

long issue(const Call& call) {
  const auto& [a, b, c, d, e, f] = call.arguments;
  if (call.abi == Abi::arm) return issue_in_arm_program(call);
#if defined(__x86_64__)
  if (call.abi == Abi::i386) {
    // The sixth argument goes in the frame pointer, which the compiler will not hand over.
    std::uint64_t result = call.number;
    register std::uint64_t sixth asm("r12") = f;
    asm volatile("xchg %%r12, %%rbp; int $0x80; xchg %%r12, %%rbp"
                 : "+a"(result)
                 : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e), "r"(sixth)
                 : "r8", "r9", "r10", "r11", "memory", "cc");
    return static_cast<std::int32_t>(result);
  }
#endif
  const long result = ::syscall(call.number, a, b, c, d, e, f);
  return result < 0 ? -errno : result;
}

std::string describe(const Call& call) {
  std::string label(call.label);
  if (!is_plain(call.abi)) return std::string(facts(call.abi).name) + " " + label;
  constexpr std::array kOrdinals{"first", "second", "third"};
  for (std::size_t index = 0; index < kOrdinals.size(); ++index) {
    if (call.arguments.at(index) >> 32 == 1)
      return label + " with bit 32 of its " + kOrdinals.at(index) + " argument set";
  }
  return label;
}

}  // namespace esc::wire
