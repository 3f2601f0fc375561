// The calls that the survey shows to a sandbox's filters, in the order of the bits that it reports.
#pragma once

#include <sys/socket.h>
#include <sys/syscall.h>

#include "vectors/requirements.h"

namespace esc::exposure {

// It stands for the calls that later kernels will add.
inline constexpr std::uint32_t kUnassigned = 1000;
inline constexpr std::size_t kBitsPerNote = 600;  // four to a hexadecimal digit

inline std::vector<wire::Call> surveyed_calls() {
  // The gap after 334 holds uretprobe and uprobe, which the kernel runs without asking any filter.
  constexpr std::uint32_t kEndOfOld = 335;
  constexpr std::uint32_t kFirstShared = 424;  // from here on, every ABI has the same numbers
  constexpr std::uint32_t kEndOfShared = 472;
  std::vector<wire::Call> calls;
  const auto add = [&](wire::Abi abi, std::uint32_t first, std::uint32_t end) {
    const std::uint32_t bit = abi == wire::Abi::x32 ? wire::kX32Bit : 0;
    for (std::uint32_t number = first; number < end; ++number)
      calls.push_back({.number = number | bit, .abi = abi});
  };
  for (const wire::Abi abi : {wire::Abi::x86_64, wire::Abi::i386, wire::Abi::x32}) {
    add(abi, 0, abi == wire::Abi::i386 ? kFirstShared : kEndOfOld);
    add(abi, kFirstShared, kEndOfShared);
    add(abi, kUnassigned, kUnassigned + 1);
  }
  add(wire::Abi::x32, 512, 548);  // those whose structures differ from the 64-bit ones
  // What filters commonly decide by an argument.
  for (std::uint64_t family = 1; family < AF_MAX; ++family)
    calls.push_back({.number = SYS_socket, .arguments = {family, SOCK_STREAM}});
  for (const wire::Call& call : wire::all_routes(vectors::requirements())) calls.push_back(call);
  return calls;
}

}  // namespace esc::exposure
