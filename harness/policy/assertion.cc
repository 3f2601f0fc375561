#include "harness/policy/assertion.h"

#include <format>

#include <algorithm>

namespace esc::policy {

void Assertion::state(Feature feature, const MaybeRuling& ruling, Facts Assertion::*part) {
  for (const wire::Requirements& vector : vectors) {
    if (std::ranges::contains(vector.features, feature)) record(this->*part, vector.id, ruling);
  }
}

void Assertion::add_readings(std::vector<Reading> each) {
  for (const auto& [key, first] : each.front().facts) {
    const Ruling* worst = &first;
    for (const Reading& reading : each) {
      const Ruling& other = reading.facts.at(key);
      if (is_worse(other, *worst)) worst = &other;
    }
    facts[key] = *worst;
  }
  if (each.size() > 1) readings = std::move(each);
}

void Assertion::warn(std::string_view other_file, std::size_t line, std::string_view what) {
  constexpr std::size_t kLongest = 400;
  if (!has_room_for_warnings()) return;
  std::string warning =
      sys::printable(std::format("{}:{}: {}", other_file, line, what.substr(0, kLongest)));
  if (!std::ranges::contains(warnings, warning)) warnings.push_back(std::move(warning));
  if (!has_room_for_warnings()) warnings.back() += " (further warnings are left out)";
}

bool Assertion::has_room_for_warnings() const {
  constexpr std::size_t kMostWarnings = 40;
  return warnings.size() < kMostWarnings;
}

}  // namespace esc::policy
