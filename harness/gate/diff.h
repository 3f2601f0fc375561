// What changed between two reports.
#pragma once

#include <optional>
#include <vector>

#include "harness/model/date.h"
#include "harness/model/exit.h"
#include "harness/model/report.h"

namespace esc::gate {

struct PinMove {
  std::string name;
  std::optional<model::Pin> before;
  std::optional<model::Pin> after;
};

// Worst first.
enum class Change { regression, changed, improvement };
constexpr auto names(Change) { return sys::Names<3>{"regression", "changed", "improvement"}; }

// At least one of the two rows is there.
struct Flip {
  Change change = Change::changed;
  std::optional<model::Row> before;
  std::optional<model::Row> after;

  const model::Row& latest() const { return after ? *after : *before; }
};

enum class Direction { gained, lost };
constexpr auto names(Direction) { return sys::Names<2>{"gained", "lost"}; }

// The items that one list of a report gained or lost, to the same effect.
struct Shift {
  Change change = Change::changed;
  std::string subject;  // "exposure.PART", "grants" or "claims"
  Direction direction = Direction::gained;
  Strings items;
};

struct Diff {
  model::Report before;
  model::Report after;
  std::vector<PinMove> moves;
  std::vector<Flip> flips;    // worst first
  std::vector<Shift> shifts;  // worst first
  std::size_t unchanged = 0;
  Strings problems;  // any fails the comparison
  Strings gaps;      // any makes it incomplete, as does an undecided row of the new report
  Strings warnings;

  // Of flips and shifts.
  std::size_t count(Change change) const;
  // The rows of the new report that are in scope, and `error` or `not-run`.
  std::size_t undecided() const;
};

struct DiffOptions {
  Strings expect_change;  // pins that must have moved
  bool partial = false;   // what the new report's --only or --shard left out has not vanished
};

Diff compare(model::Report before, model::Report after, const DiffOptions& options,
             model::Date today);
model::Exit exit_code(const Diff& diff);

std::vector<PinMove> moved_pins(const model::Pins& before, const model::Pins& after);
// "0.8.0 (sha256 0123456789ab)"
std::string describe(const std::optional<model::Pin>& pin);

}  // namespace esc::gate
