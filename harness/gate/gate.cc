#include "harness/gate/gate.h"

#include <format>

#include <algorithm>

#include "harness/model/report_acceptances.h"

namespace esc::gate {
namespace {

using model::Acceptance;
using model::Date;
using model::Verdict;
using Rows = std::vector<model::Row*>;

constexpr std::string_view kLeadIn = "the acceptance of ";

bool is_glob(std::string_view text) { return text.find_first_of("*?[\\") != text.npos; }

Rows matching(const std::map<std::string_view, model::Row*>& by_id, const std::string& glob) {
  if (!is_glob(glob)) return by_id.contains(glob) ? Rows{by_id.at(glob)} : Rows{};
  Rows rows;
  for (const auto& [id, row] : by_id) {
    if (sys::glob_match(glob, id)) rows.push_back(row);
  }
  return rows;
}

Date last_day(const Acceptance& acceptance) {
  if (acceptance.expires == "never") return Date::max();
  return model::parse_date(acceptance.expires).value_or(Date::min());
}

std::optional<std::string> warning(const model::Report& report, const Acceptance& acceptance,
                                   const Rows& rows, Date today) {
  bool used = false;
  bool blocked = false;
  bool undecided = !report.only.empty() || !report.shard.empty();
  for (const model::Row* row : rows) {
    used |= row->accepted == acceptance;
    blocked |= row->verdict == Verdict::blocked;
    undecided |= row->verdict != Verdict::blocked && row->verdict != Verdict::not_applicable;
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

std::string_view objection(const Acceptance& acceptance) {
  if (is_glob(model::class_of(acceptance.id))) return "is a glob across classes; name one class";
  if (acceptance.reason.contains(model::kPlaceholderReason))
    return "still has the reason that init wrote; review the row, and give your own";
  if (acceptance.owner == model::kPlaceholderOwner) return "has no owner";
  return "";
}

std::string describe(const Acceptance& acceptance) {
  return std::format("{}{} by {}", kLeadIn, acceptance.id, acceptance.owner);
}

void apply_acceptances(model::Report& report, const std::vector<Acceptance>& acceptances,
                       Date today) {
  std::map<std::string_view, model::Row*> by_id;
  for (model::Row& row : report.rows) {
    row.accepted.reset();
    by_id[row.id] = &row;
  }
  std::erase_if(report.warnings, [](const std::string& text) { return text.starts_with(kLeadIn); });
  const auto merit = [&](const Acceptance& acceptance) {
    return std::tuple(holds(acceptance, today), objection(acceptance).empty(),
                      last_day(acceptance));
  };
  for (const Acceptance& acceptance : acceptances) {
    for (model::Row* row : matching(by_id, acceptance.id)) {
      if (row->verdict != Verdict::open) continue;
      if (!row->accepted || merit(acceptance) > merit(*row->accepted)) row->accepted = acceptance;
    }
  }
  for (const Acceptance& acceptance : acceptances) {
    if (const auto text = warning(report, acceptance, matching(by_id, acceptance.id), today))
      report.warnings.push_back(std::format("{} {}", describe(acceptance), *text));
  }
}

std::vector<Acceptance> acceptances_in_use(const std::vector<model::Row>& rows) {
  std::set<Strings> seen;
  std::vector<Acceptance> used;
  for (const model::Row& row : rows) {
    if (!row.accepted) continue;
    const auto& [id, owner, reason, expires, file] = *row.accepted;
    if (seen.insert({id, owner, reason, expires, file}).second) used.push_back(*row.accepted);
  }
  return used;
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
