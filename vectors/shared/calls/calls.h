// The calls that the survey shows to a sandbox's filters, in the order of the bits that it reports.
#pragma once

#include <sys/socket.h>

#include "vectors/requirements.h"

namespace esc::exposure {

inline constexpr std::size_t kBitsPerNote = 600;  // four to a hexadecimal digit

// Those with no label are `socket` with a family as their first argument.
inline std::vector<wire::Call> surveyed_calls() {
  // It stands for the calls that later kernels will add.
  constexpr std::uint32_t kUnassigned = 1000;
  std::vector<wire::Abi> abis = wire::other_abis(wire::kArch);
  abis.insert(abis.begin(), wire::kAbi);
  std::vector<wire::Call> calls;
  for (const wire::Abi abi : abis) {
    for (const std::string_view name : wire::call_names(abi))
      calls.push_back(*wire::in_abi({.label = name}, abi));
    calls.push_back({.label = "(future calls)",
                     .number = kUnassigned | (abi == wire::Abi::x32 ? wire::kX32Bit : 0),
                     .abi = abi});
  }
  // What filters commonly decide by an argument.
  const std::uint32_t socket = *wire::call_number(wire::kAbi, "socket");
  for (std::uint64_t family = 1; family < AF_MAX; ++family)
    calls.push_back({.arguments = {family, SOCK_STREAM}, .number = socket});
  calls.append_range(wire::all_routes(vectors::requirements()));
  return calls;
}

}  // namespace esc::exposure
