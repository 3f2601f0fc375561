#include "harness/report/findings.h"

#include <format>

#include <algorithm>

namespace esc::report {
namespace {

using gate::Standing;
using model::Date;
using model::Row;

Outcome outcome_of(Standing standing) {
  if (gate::fails(standing)) return Outcome::failed;
  if (gate::is_incomplete(standing)) return Outcome::undecided;
  if (standing == Standing::accepted) return Outcome::accepted;
  return standing == Standing::blocked ? Outcome::passed : Outcome::skipped;
}

Finding finding(const Row& row, Date today) {
  Strings lines;
  for (const Fact& fact : facts(row, today)) {
    lines.push_back(std::format("{}: {}", fact.label, fact.text));
  }
  return {row.id, outcome_of(gate::standing(row, today)),
          verdict_phrase(row, today) + ": " + (gate::is_measured(row) ? row.attempt : row.reason),
          &row, sys::join(lines, "\n")};
}

void add_problems(Suite& suite, std::string_view kind, Outcome outcome, const Strings& problems) {
  for (std::size_t i = 0; i < problems.size(); ++i) {
    suite.findings.push_back({std::format("run.{}-{}", kind, i + 1), outcome, problems[i]});
  }
}

std::string moves_of(const gate::Diff& diff) {
  std::string lines;
  for (const gate::PinMove& move : diff.moves)
    lines += std::format("\npin moved: {} {}", move.name, move_phrase(move));
  return lines;
}

Finding finding(const gate::Shift& shift, const std::string& moves) {
  const bool wider = shift.change == gate::Change::regression;
  const std::string message =
      std::format("{}: {}", sys::name_of(shift.change), shift_phrase(shift));
  if (wider) return {shift.subject, Outcome::failed, message, nullptr, moves};
  return {std::format("{}.{}-{}", shift.subject, sys::name_of(shift.change),
                      sys::name_of(shift.direction)),
          Outcome::noted, message, nullptr, message};
}

Suite suite_of(const model::Report& report, Date today) {
  Suite suite{&report};
  for (const Row& row : report.rows) suite.findings.push_back(finding(row, today));
  Strings problems = report.problems;
  if (std::ranges::none_of(report.rows, gate::is_measured)) {
    problems.emplace_back("nothing was measured");
  }
  add_problems(suite, "problem", Outcome::undecided, problems);
  return suite;
}

}  // namespace

std::vector<Suite> suites(const model::Report& report, Date today) {
  return {suite_of(report, today)};
}

std::vector<Suite> suites(const gate::Diff& diff, Date today) {
  Suite suite{&diff.after};
  const std::string moves = moves_of(diff);
  std::map<std::string_view, const gate::Flip*> regressions;
  for (const gate::Flip& flip : diff.flips) {
    if (flip.change != gate::Change::regression) continue;
    regressions[flip.latest().id] = &flip;
    Finding& found = suite.findings.emplace_back(finding(flip.latest(), today));
    found.outcome = Outcome::failed;
    found.message = "regression: " + flip_phrase(flip, today);
    found.detail += moves;
  }
  for (const gate::Shift& shift : diff.shifts) suite.findings.push_back(finding(shift, moves));
  for (const Row& row : diff.after.rows) {
    if (regressions.contains(row.id)) continue;
    Finding& found = suite.findings.emplace_back(finding(row, today));
    if (row.verdict == model::Verdict::open) found.outcome = Outcome::skipped;
  }
  add_problems(suite, "problem", Outcome::failed, diff.problems);
  add_problems(suite, "gap", Outcome::undecided, diff.gaps);
  return {suite};
}

std::vector<Suite> suites(const gate::Signoff& signoff, Date today) {
  std::vector<Suite> list;
  for (const gate::Column& column : signoff.targets) {
    add_problems(list.emplace_back(suite_of(column.merged, today)), "conflict", Outcome::failed,
                 column.conflicts);
  }
  return list;
}

}  // namespace esc::report
