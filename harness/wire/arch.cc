#include "harness/wire/arch.h"

#include <algorithm>

namespace esc::wire {
namespace {

struct Numbers {
  std::string_view name;
  std::array<std::int16_t, kAbiCount> by_abi;  // -1 where the ABI lacks the call

  int in(Abi abi) const { return by_abi.at(static_cast<std::size_t>(abi)); }
};

constexpr Numbers kNumbers[] = {
#include "harness/wire/call_numbers.inc"
};

}  // namespace

std::vector<Abi> other_abis(Arch arch) {
  std::vector<Abi> abis;
  for (std::size_t index = 0; index < kAbiCount; ++index) {
    const auto abi = static_cast<Abi>(index);
    if (facts(abi).arch == arch && !is_plain(abi)) abis.push_back(abi);
  }
  return abis;
}

std::optional<std::uint32_t> call_number(Abi abi, std::string_view name) {
  const auto* const found = std::ranges::lower_bound(kNumbers, name, {}, &Numbers::name);
  if (found == std::end(kNumbers) || found->name != name || found->in(abi) < 0) return std::nullopt;
  return static_cast<std::uint32_t>(found->in(abi)) | (abi == Abi::x32 ? kX32Bit : 0);
}

std::vector<std::string_view> call_names(Abi abi) {
  std::vector<std::string_view> known;
  for (const Numbers& call : kNumbers) {
    if (call.in(abi) >= 0) known.push_back(call.name);
  }
  return known;
}

}  // namespace esc::wire
