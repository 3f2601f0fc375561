#include "harness/wire/requirements.h"

#include <algorithm>

namespace esc::wire {
namespace {

void add_if_new(const Call& call, std::vector<Call>& calls) {
  const auto same = [&](const Call& other) {
    return other.number == call.number && other.abi == call.abi &&
           other.arguments == call.arguments;
  };
  if (std::ranges::none_of(calls, same)) calls.push_back(call);
}

}  // namespace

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
