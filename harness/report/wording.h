// What every format says about a report, before its own layout and escaping.
#pragma once

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "harness/gate/diff.h"
#include "harness/gate/gate.h"
#include "harness/gate/verify.h"

namespace esc::report {

inline constexpr std::array kVerdicts{model::Verdict::open, model::Verdict::blocked,
                                      model::Verdict::not_applicable, model::Verdict::not_run,
                                      model::Verdict::error};

// `sys::printable`, line by line.
std::string printable_lines(std::string_view bytes);
// "1 row", "2 rows"
std::string counted(std::size_t count, std::string_view noun);

struct Tally {
  std::array<std::size_t, kVerdicts.size()> verdicts{};
  std::size_t accepted = 0;
  std::size_t accepted_critical = 0;
  std::size_t deferred = 0;

  std::size_t operator[](model::Verdict verdict) const {
    return verdicts.at(static_cast<std::size_t>(verdict));
  }
};
Tally tally(const std::vector<model::Row>& rows);
// By the keys of a report's "summary".
std::vector<std::pair<std::string_view, std::size_t>> summary_counts(
    const std::vector<model::Row>& rows);
// "1 open (1 accepted), 9 blocked, 0 n-a, 2 not-run (2 deferred), 0 error"
std::string summary(const std::vector<model::Row>& rows);
// The same without the verdicts that no row has.
std::string brief_summary(const std::vector<model::Row>& rows);

// Sorts open rows first, by severity, and then the others, worst first.
std::tuple<bool, gate::Standing, model::Severity> urgency(const model::Row& row, model::Date today);

struct RowClass {
  std::string name;
  std::vector<model::Row> rows;  // by urgency
};
// In order of first appearance.
std::vector<RowClass> by_class(const std::vector<model::Row>& rows, model::Date today);

// "by platform, until 2030-06-30: no filter yet"
std::string acceptance_phrase(const model::Acceptance& accepted, model::Date today);

struct Fact {
  std::string_view label;
  std::string text;
};
// All that is known of a row, in reading order.
std::vector<Fact> facts(const model::Row& row, model::Date today);
// The same with what it does not prove, for the pages.
std::vector<Fact> page_facts(const model::Row& row, model::Date today);
// "open, accepted", "not-run, deferred", "blocked, asserted"
std::string verdict_phrase(const model::Row& row, model::Date today);
// The row's one most telling fact.
std::string gist(const model::Row& row);
// "blocked -> open"
std::string flip_phrase(const gate::Flip& flip, model::Date today);
// "gained /opt, /opt writable"
std::string shift_phrase(const gate::Shift& shift);
// "0.8.0 -> 0.12.0"
std::string move_phrase(const gate::PinMove& move);

// Those that fail the comparison, then those that leave it incomplete.
Strings problems_of(const gate::Diff& diff);

std::string_view result_name(model::Exit exit);

struct Conclusion {
  model::Exit exit = model::Exit::fail;
  std::string text;        // "FAIL: 2 open rows with no acceptance"
  bool qualified = false;  // a pass with accepted rows, or on emulated KVM
};
Conclusion conclusion(const model::Report& report, model::Date today);
Conclusion conclusion(const gate::Diff& diff);
Conclusion conclusion(const gate::Signoff& signoff, model::Date today);
Conclusion conclusion(const gate::Verification& verification);

}  // namespace esc::report
