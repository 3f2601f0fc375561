#include "harness/policy/ruling.h"

#include <format>

#include <algorithm>
#include <set>

namespace esc::policy {
namespace {

using model::Verdict;

MaybeRuling first_with(Verdict verdict, const std::vector<MaybeRuling>& rulings) {
  const auto found = std::ranges::find_if(
      rulings, [&](const MaybeRuling& ruling) { return ruling && ruling->verdict == verdict; });
  return found == rulings.end() ? std::nullopt : *found;
}

// The distinct values of one field.
std::string gather(const std::vector<MaybeRuling>& rulings, std::string Ruling::*field) {
  Strings values;
  for (const MaybeRuling& ruling : rulings) {
    if (!ruling) continue;
    const std::string& value = *ruling.*field;
    if (!value.empty() && !std::ranges::contains(values, value)) values.push_back(value);
  }
  return sys::join(values, "; ");
}

// Each line is cited once; past a few, they are only counted.
std::string gather_sources(const std::vector<MaybeRuling>& rulings) {
  constexpr std::size_t kMostCited = 3;
  std::set<std::string> lines;
  Strings sources;
  for (const MaybeRuling& ruling : rulings) {
    const std::string line = ruling->source.substr(0, ruling->source.rfind(" ("));
    if (lines.insert(line).second && sources.size() < kMostCited) sources.push_back(ruling->source);
  }
  if (lines.size() > kMostCited)
    sources.push_back(std::format("and {} more", lines.size() - kMostCited));
  return sys::join(sources, "; ");
}

// Text taken from a file can be of any length.
std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 300;
  return sys::printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

}  // namespace

std::string call_key(const wire::Call& call) {
  return std::format("{}:{}:{}", static_cast<int>(call.abi), call.number, call.arguments);
}

std::string capability_key(std::string_view capability) { return std::string(capability); }

std::string host_capability_key(std::string_view capability) {
  return "host:" + capability_key(capability);
}

std::string feature_key(wire::Feature feature) {
  return std::format("feature:{}", static_cast<int>(feature));
}

std::string files_key(std::string_view id) { return std::format("files:{}", id); }

std::string devices_key(std::string_view id) { return std::format("devices:{}", id); }

MaybeRuling look_up(const Facts& facts, std::string_view key) {
  const auto found = facts.find(key);
  return found == facts.end() ? std::nullopt : MaybeRuling(found->second);
}

void record(Facts& facts, std::string_view key, const MaybeRuling& ruling) {
  if (ruling) facts[std::string(key)] = *ruling;
}

bool is_worse(const Ruling& one, const Ruling& other) {
  return one.verdict != other.verdict &&
         (one.verdict == Verdict::open || other.verdict == Verdict::blocked);
}

MaybeRuling in_series(const std::vector<MaybeRuling>& layers) {
  if (auto blocked = first_with(Verdict::blocked, layers)) return blocked;
  if (auto undecided = first_with(Verdict::not_run, layers)) return undecided;
  MaybeRuling open = first_with(Verdict::open, layers);
  if (!open) return open;
  open->caveat = gather(layers, &Ruling::caveat);
  open->conclusive = std::ranges::all_of(
      layers, [](const MaybeRuling& layer) { return !layer || layer->conclusive; });
  return open;
}

MaybeRuling in_parallel(const std::vector<MaybeRuling>& routes) {
  if (auto open = first_with(Verdict::open, routes)) return open;
  if (auto undecided = first_with(Verdict::not_run, routes)) return undecided;
  MaybeRuling blocked = first_with(Verdict::blocked, routes);
  if (!blocked) return blocked;
  if (std::ranges::contains(routes, MaybeRuling())) {
    return Ruling{.source = blocked->source,
                  .caveat = "one route is refused, but no file speaks of another"};
  }
  return Ruling{.verdict = Verdict::blocked,
                .source = gather_sources(routes),
                .refusal = gather(routes, &Ruling::refusal),
                .caveat = gather(routes, &Ruling::caveat)};
}

Place::Place(std::string_view file, std::size_t line, std::string_view rule)
    : text_(std::format("{}:{} ({})", sys::printable(file), line, excerpt(rule))) {}

Ruling Place::blocks(std::string_view refusal, std::string_view caveat) const {
  return {Verdict::blocked, text_, excerpt(refusal), excerpt(caveat)};
}

Ruling Place::allows(std::string_view caveat) const {
  return {Verdict::open, text_, "", excerpt(caveat)};
}

Ruling Place::grants(std::string_view note) const {
  return {Verdict::open, text_, "", excerpt(note), /*conclusive=*/true};
}

Ruling Place::leaves(std::string_view why) const {
  return {Verdict::not_run, text_, "", excerpt(why)};
}

}  // namespace esc::policy
