#include "harness/wire/requirements.h"

#include <algorithm>
#include <utility>

namespace esc::wire {
namespace {

void add_if_new(const Call& call, std::vector<Call>& calls) {
  const auto same = [&](const Call& other) {
    return other.number == call.number && other.abi == call.abi &&
           other.arguments == call.arguments;
  };
  if (std::ranges::none_of(calls, same)) calls.push_back(call);
}

// A call that names no ABI is made through the architecture's own.
std::optional<Call> on(Arch arch, const Call& call) {
  const Abi abi = is_plain(call.abi) ? facts(arch).abi : call.abi;
  return facts(abi).arch == arch ? in_abi(call, abi) : std::nullopt;
}

}  // namespace

Requirements for_arch(Requirements vector, Arch arch) {
  const bool has_calls = !vector.routes.empty() || !vector.detours.empty();
  for (const Call& route : std::exchange(vector.routes, {})) {
    if (const auto call = on(arch, route)) vector.routes.push_back(*call);
  }
  for (Detour detour : std::exchange(vector.detours, {})) {
    const auto direct = on(arch, detour.direct);
    const auto indirect = on(arch, detour.indirect);
    if (!direct || !indirect) continue;
    detour.direct = *direct;
    detour.indirect = *indirect;
    vector.detours.push_back(detour);
  }
  if (has_calls && vector.routes.empty() && vector.detours.empty())
    return {.id = vector.id, .facility = vector.facility, .absent = true};
  if (arch == Arch::aarch64 && !vector.symbols.on_aarch64.empty())
    vector.symbols.any = vector.symbols.on_aarch64;
  return vector;
}

const Requirements& requirements_of(RequirementsList list, std::string_view id) {
  static const Requirements kNothing;
  const auto found = std::ranges::find(list, id, &Requirements::id);
  return found == list.end() ? kNothing : *found;
}

std::vector<Call> all_routes(RequirementsList list) {
  std::vector<Call> calls;
  for (const Requirements& vector : list) {
    for (const Call& call : vector.routes) add_if_new(call, calls);
  }
  return calls;
}

std::vector<Call> all_calls(RequirementsList list) {
  std::vector<Call> calls = all_routes(list);
  for (const Requirements& vector : list) {
    for (const Detour& detour : vector.detours) {
      add_if_new(detour.direct, calls);
      add_if_new(detour.indirect, calls);
    }
  }
  return calls;
}

}  // namespace esc::wire
