#include "harness/gate/shifts.h"

#include <format>

#include <algorithm>
#include <cstdint>

namespace esc::gate {
namespace {

using Items = std::set<std::string>;

// Whether a folder above the path is listed in the same form.
bool lies_beneath(std::string_view item, const Items& others) {
  constexpr std::string_view kWritable = " writable";
  const std::string_view form = item.ends_with(kWritable) ? kWritable : "";
  item.remove_suffix(form.size());
  for (std::size_t slash = 0; (slash = item.rfind('/')) != item.npos;) {
    item = item.substr(0, slash);
    if (others.contains(std::format("{}{}", item.empty() ? "/" : item, form))) return true;
  }
  return false;
}

// "DESTINATION tcp 22" or "DESTINATION udp 1-65535"
struct Range {
  std::string subject;
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  auto operator<=>(const Range&) const = default;
};

std::optional<Range> parse_range(std::string_view item) {
  const std::size_t word = item.rfind(' ') + 1;
  const std::string_view span = item.substr(word);
  const auto first = sys::parse_number<std::uint32_t>(span.substr(0, span.find('-')));
  const auto last = sys::parse_number<std::uint32_t>(span.substr(span.find('-') + 1));
  if (!first || !last || *first > *last) return std::nullopt;
  return Range{std::string(item.substr(0, word)), *first, *last};
}

// In order, with those that touch joined.
std::vector<Range> ranges_of(const Items& items) {
  std::set<Range> sorted;
  for (const std::string& item : items) {
    if (const auto range = parse_range(item)) sorted.insert(*range);
  }
  std::vector<Range> joined;
  for (const Range& range : sorted) {
    if (joined.empty() || joined.back().subject != range.subject ||
        joined.back().last + 1 < range.first) {
      joined.push_back(range);
    }
    joined.back().last = std::max(joined.back().last, range.last);
  }
  return joined;
}

Strings ranges_beyond(const Items& items, const Items& others) {
  const std::vector<Range> holes = ranges_of(others);
  auto hole = holes.begin();
  Strings beyond;
  for (Range rest : ranges_of(items)) {
    const auto add_up_to = [&](std::uint64_t last) {
      beyond.push_back(rest.first == last ? std::format("{}{}", rest.subject, last)
                                          : std::format("{}{}-{}", rest.subject, rest.first, last));
    };
    while (hole != holes.end() &&
           std::tie(hole->subject, hole->last) < std::tie(rest.subject, rest.first)) {
      ++hole;
    }
    for (auto next = hole;
         next != holes.end() && next->subject == rest.subject && next->first <= rest.last; ++next) {
      if (next->first > rest.first) add_up_to(next->first - 1);
      rest.first = next->last + 1;
    }
    if (rest.first <= rest.last) add_up_to(rest.last);
  }
  return beyond;
}

// The items that `others` does not list.
struct Surplus {
  Strings beyond;
  Strings covered;  // by another of its items
};

Surplus surplus(std::string_view part, const Items& items, const Items& others) {
  Surplus found;
  if (part == "ports") found.beyond = ranges_beyond(items, others);
  for (const std::string& item : items) {
    if (others.contains(item) || (part == "ports" && parse_range(item))) continue;
    (part == "paths" && lies_beneath(item, others) ? found.covered : found.beyond).push_back(item);
  }
  return found;
}

void add_shift(Diff& diff, Shift shift) {
  if (!shift.items.empty()) diff.shifts.push_back(std::move(shift));
}

void compare_part(Diff& diff, const std::string& name, const Items& before, const Items& after) {
  Surplus gained = surplus(name, after, before);
  Surplus lost = surplus(name, before, after);
  const std::string subject = "exposure." + name;
  add_shift(diff, {Change::regression, subject, Direction::gained, std::move(gained.beyond)});
  add_shift(diff, {Change::changed, subject, Direction::gained, std::move(gained.covered)});
  add_shift(diff, {Change::changed, subject, Direction::lost, std::move(lost.covered)});
  add_shift(diff, {Change::improvement, subject, Direction::lost, std::move(lost.beyond)});
}

void compare_declared(Diff& diff, const std::string& subject, const Items& before,
                      const Items& after) {
  add_shift(diff, {Change::changed, subject, Direction::gained, surplus("", after, before).beyond});
  add_shift(diff, {Change::changed, subject, Direction::lost, surplus("", before, after).beyond});
}

Items claims_of(const model::Report& report) {
  Items items;
  for (const auto& [key, claim] : report.claims)
    items.insert(std::format("{}: {}", key, claim.value));
  return items;
}

}  // namespace

void compare_exposure(Diff& diff, bool partial) {
  const model::Exposure& old_parts = diff.before.exposure;
  if (old_parts.empty() && !diff.after.exposure.empty()) {
    diff.warnings.emplace_back("the old report has no exposure, so none was compared");
    return;
  }
  const bool excused = partial && (!diff.after.only.empty() || !diff.after.shard.empty());
  const model::ExposurePart absent{.unmeasured = "it has no such part"};
  std::map<std::string, std::pair<const model::ExposurePart*, const model::ExposurePart*>> pairs;
  for (const auto& [name, part] : old_parts) pairs[name] = {&part, &absent};
  for (const auto& [name, part] : diff.after.exposure)
    pairs.try_emplace(name, &absent, nullptr).first->second.second = &part;
  for (const auto& [name, pair] : pairs) {
    const auto [before, after] = pair;
    const auto note = [&, &name = name](Strings& list, const char* age, const std::string& why) {
      list.push_back(
          std::format("exposure.{} was not compared, since the {} report did not measure it: {}",
                      name, age, why));
    };
    if (!before->unmeasured.empty()) {
      note(diff.warnings, "old", before->unmeasured);
    } else if (!after->unmeasured.empty()) {
      note(excused ? diff.warnings : diff.gaps, "new", after->unmeasured);
    } else {
      compare_part(diff, name, before->items, after->items);
    }
  }
}

void compare_declarations(Diff& diff) {
  const model::Report& before = diff.before;
  const model::Report& after = diff.after;
  compare_declared(diff, "grants", {before.grants.begin(), before.grants.end()},
                   {after.grants.begin(), after.grants.end()});
  if (!before.claims.empty() && !after.claims.empty())
    compare_declared(diff, "claims", claims_of(before), claims_of(after));
}

}  // namespace esc::gate
