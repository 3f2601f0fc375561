#include "harness/gate/gate.h"

#include <fmt/core.h>

#include <algorithm>

namespace esc::gate {
namespace {

using model::Acceptance;
using model::Date;
using model::Verdict;

Date last_day(const Acceptance& acceptance) {
  if (acceptance.expires == "never") return Date::max();
  return model::parse_date(acceptance.expires).value_or(Date::min());
}

std::optional<std::string> warning(const model::Report& report, const Acceptance& acceptance,
                                   Date today) {
  bool used = false;
  bool blocked = false;
  bool undecided = !report.only.empty() || !report.shard.empty();
  for (const model::Row& row : report.rows) {
    if (!sys::glob_match(acceptance.id, row.id)) continue;
    used |= row.accepted == acceptance;
    blocked |= row.verdict == Verdict::blocked;
    undecided |= row.verdict != Verdict::blocked && row.verdict != Verdict::not_applicable;
  }
  if (!used) {
    if (blocked && !undecided) return "covers no open row, and can be removed";
    return std::nullopt;
  }
  if (!holds(acceptance, today)) return "expired on " + acceptance.expires;
  if (last_day(acceptance) <= today + kExpiryWarning) return "expires on " + acceptance.expires;
  return std::nullopt;
}

}  // namespace

bool holds(const Acceptance& acceptance, Date today) { return today <= last_day(acceptance); }

bool is_measured(const model::Row& row) {
  return row.verdict == Verdict::open || row.verdict == Verdict::blocked;
}

bool is_undecided(const model::Row& row) { return is_incomplete(standing(row, Date())); }

Standing standing(const model::Row& row, Date today) {
  switch (row.verdict) {
    case Verdict::open:
      if (!row.accepted) return Standing::open;
      return holds(*row.accepted, today) ? Standing::accepted : Standing::expired;
    case Verdict::blocked:
      return Standing::blocked;
    case Verdict::not_applicable:
      return Standing::not_applicable;
    case Verdict::not_run:
      return row.deferred ? Standing::deferred : Standing::not_run;
    case Verdict::error:
      break;
  }
  return Standing::error;
}

void apply_acceptances(model::Report& report, const std::vector<Acceptance>& acceptances,
                       Date today) {
  for (model::Row& row : report.rows) {
    row.accepted.reset();
    if (row.verdict != Verdict::open) continue;
    for (const Acceptance& acceptance : acceptances) {
      if (!sys::glob_match(acceptance.id, row.id)) continue;
      if (!row.accepted || last_day(acceptance) > last_day(*row.accepted))
        row.accepted = acceptance;
    }
  }
  for (const Acceptance& acceptance : acceptances) {
    if (const auto text = warning(report, acceptance, today)) {
      report.warnings.push_back(
          fmt::format("the acceptance of {} by {} {}", acceptance.id, acceptance.owner, *text));
    }
  }
}

model::Exit exit_code(const model::Report& report, Date today) {
  const auto stand = [&](const model::Row& row) { return standing(row, today); };
  if (std::ranges::any_of(report.rows, fails, stand)) return model::Exit::fail;
  if (!report.problems.empty() || std::ranges::any_of(report.rows, is_undecided) ||
      std::ranges::none_of(report.rows, is_measured)) {
    return model::Exit::incomplete;
  }
  return model::Exit::pass;
}

}  // namespace esc::gate
