#include "harness/gate/diff.h"

#include <format>

#include <algorithm>

#include "harness/gate/gate.h"
#include "harness/gate/shifts.h"
#include "harness/model/report_pins.h"

namespace esc::gate {
namespace {

using model::Row;
using model::Verdict;

std::optional<Change> classify(const Row* before, const Row* after, model::Date today) {
  const bool was_blocked = before != nullptr && before->verdict == Verdict::blocked;
  const bool is_blocked = after != nullptr && after->verdict == Verdict::blocked;
  if (was_blocked && !is_blocked) return Change::regression;
  // The old acceptance counts whatever its date, so that one that lapses is a regression.
  const bool failed = before != nullptr && before->verdict == Verdict::open && !before->accepted;
  if (after != nullptr && fails(standing(*after, today)) && !failed) return Change::regression;
  if (is_blocked && !was_blocked) return Change::improvement;
  if (before == nullptr || after == nullptr) return Change::changed;
  const bool same = before->verdict == after->verdict && before->deferred == after->deferred &&
                    before->accepted.has_value() == after->accepted.has_value() &&
                    (!is_measured(*after) || before->evidence == after->evidence);
  return same ? std::nullopt : std::optional(Change::changed);
}

void compare_rows(Diff& diff, bool partial, model::Date today) {
  std::map<std::string_view, std::pair<const Row*, const Row*>> pairs;
  for (const Row& row : diff.before.rows) pairs[row.id].first = &row;
  for (const Row& row : diff.after.rows) pairs[row.id].second = &row;
  std::size_t left_out = 0;
  for (const auto& [id, pair] : pairs) {
    const auto [before, after] = pair;
    if (after == nullptr && !model::in_scope(diff.after, id)) {
      ++left_out;
      if (partial) continue;
    }
    const std::optional<Change> change = classify(before, after, today);
    if (!change) {
      ++diff.unchanged;
      continue;
    }
    Flip& flip = diff.flips.emplace_back(Flip{*change});
    if (before != nullptr) flip.before = *before;
    if (after != nullptr) flip.after = *after;
  }
  std::ranges::stable_sort(diff.flips, {}, [](const Flip& flip) {
    return std::pair(flip.change, flip.latest().severity);
  });
  if (left_out == 0) return;
  diff.warnings.push_back(
      std::format("--only or --shard left {} of the old rows out of the new report{}", left_out,
                  partial ? "; they were not compared" : "; --partial compares the rest alone"));
}

// A report from before files and programs were pinned would show each of them as a move.
void compare_pins(Diff& diff) {
  diff.moves = moved_pins(diff.before.pins, diff.after.pins);
  const auto is_input = [](const auto& pin) { return model::is_input_pin(pin.first); };
  if (std::ranges::any_of(diff.before.pins, is_input)) return;
  if (std::erase_if(diff.moves,
                    [](const PinMove& move) { return model::is_input_pin(move.name); }) != 0)
    diff.warnings.emplace_back("the old report pins no files or programs, so none was compared");
}

void check_expected(Diff& diff, const std::string& name) {
  const bool both = diff.before.pins.contains(name) && diff.after.pins.contains(name);
  if (both && diff.before.pins.at(name) != diff.after.pins.at(name)) return;
  if (both) {
    diff.problems.push_back(std::format("the pin {} did not move: both reports have {}", name,
                                        describe(diff.after.pins.at(name))));
    return;
  }
  diff.problems.push_back(
      std::format("the pin {} cannot be shown to have moved: the {} report has "
                  "no such pin",
                  name, diff.after.pins.contains(name) ? "old" : "new"));
}

void note_differences(Diff& diff) {
  const model::Report& before = diff.before;
  const model::Report& after = diff.after;
  const auto note = [&](bool differs, std::string text) {
    if (differs) diff.warnings.push_back(std::move(text));
  };
  note(before.target != after.target,
       std::format("the reports are of different targets, {} and {}", before.target, after.target));
  note(before.target == after.target && before.target_sha256 != after.target_sha256,
       "the target file changed");
  note(before.catalogue_sha256 != after.catalogue_sha256, "the catalogue changed");
  note(before.tier != after.tier || before.lab != after.lab,
       "the reports come from different tiers or labs");
  const std::size_t unknown = std::ranges::count_if(before.rows, is_undecided);
  note(unknown != 0,
       std::format("the old report left {} of its rows undecided, so a loss there may not show",
                   unknown));
}

void note_gaps(Diff& diff) {
  if (diff.before.arch != diff.after.arch) {
    diff.gaps.push_back(std::format("the old report is of {} and the new one of {}",
                                    sys::name_of(diff.before.arch), sys::name_of(diff.after.arch)));
  }
  for (const std::string& problem : diff.after.problems) {
    diff.gaps.push_back("in the new run, " + problem);
  }
  for (const auto& [age, report] : {std::pair("old", &diff.before), {"new", &diff.after}}) {
    if (std::ranges::any_of(report->rows, is_measured)) continue;
    diff.gaps.push_back(std::format("nothing was measured in the {} report", age));
  }
}

}  // namespace

std::size_t Diff::count(Change change) const {
  return std::ranges::count(flips, change, &Flip::change) +
         std::ranges::count(shifts, change, &Shift::change);
}

std::size_t Diff::undecided() const { return std::ranges::count_if(after.rows, is_undecided); }

std::vector<PinMove> moved_pins(const model::Pins& before, const model::Pins& after) {
  std::map<std::string, PinMove> all;
  for (const auto& [name, pin] : before) all[name].before = pin;
  for (const auto& [name, pin] : after) all[name].after = pin;
  std::vector<PinMove> moves;
  for (const auto& [name, move] : all) {
    if (move.before != move.after) moves.push_back({name, move.before, move.after});
  }
  return moves;
}

std::string describe(const std::optional<model::Pin>& pin) {
  if (!pin) return "none";
  if (pin->sha256.empty()) return pin->version;
  const std::string digest = "sha256 " + pin->sha256.substr(0, 12);
  return pin->version.empty() ? digest : std::format("{} ({})", pin->version, digest);
}

Diff compare(model::Report before, model::Report after, const DiffOptions& options,
             model::Date today) {
  Diff diff{.before = std::move(before), .after = std::move(after)};
  compare_pins(diff);
  note_differences(diff);
  note_gaps(diff);
  compare_rows(diff, options.partial, today);
  compare_exposure(diff, options.partial);
  compare_declarations(diff);
  std::ranges::stable_sort(diff.shifts, {}, &Shift::change);
  for (const std::string& name : options.expect_change) check_expected(diff, name);
  return diff;
}

model::Exit exit_code(const Diff& diff) {
  if (!diff.problems.empty() || diff.count(Change::regression) != 0) return model::Exit::fail;
  return diff.gaps.empty() && diff.undecided() == 0 ? model::Exit::pass : model::Exit::incomplete;
}

}  // namespace esc::gate
