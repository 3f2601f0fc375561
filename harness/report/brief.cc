#include "harness/report/brief.h"

#include <format>

#include <algorithm>
#include <functional>

#include "harness/report/table_parts.h"

namespace esc::report {
namespace {

using gate::Standing;
using model::Date;
using model::Row;
using model::Verdict;

constexpr std::size_t kRowColumn = 4;
constexpr std::size_t kRowIdColumn = 14;
constexpr std::size_t kRowGistColumn = 46;

struct Cause {
  std::string text;
  std::vector<const Row*> rows;  // worst first
};

// `cause_of` gives nothing for a row that is left out. The cause of the worst row comes first, and
// among equals that of the most rows.
std::vector<Cause> by_cause(const std::vector<Row>& rows,
                            const std::function<std::optional<std::string>(const Row&)>& cause_of) {
  std::vector<Cause> causes;
  for (const Row& row : rows) {
    const std::optional<std::string> text = cause_of(row);
    if (!text) continue;
    const auto known = std::ranges::find(causes, *text, &Cause::text);
    (known == causes.end() ? causes.emplace_back(Cause{*text}) : *known).rows.push_back(&row);
  }
  for (Cause& cause : causes) std::ranges::stable_sort(cause.rows, {}, &Row::severity);
  std::ranges::stable_sort(causes, {}, [](const Cause& cause) {
    return std::pair(cause.rows.front()->severity, -std::ssize(cause.rows));
  });
  return causes;
}

std::string ids_of(const Cause& cause) {
  Strings ids;
  for (const Row* row : cause.rows) ids.push_back(row->id);
  return sys::join(ids, " ");
}

void put_counts(Screen& screen, const std::vector<Row>& rows, Date today) {
  constexpr std::size_t kFirstCell = 14;
  constexpr std::size_t kCell = 9;
  constexpr std::array kInks{Ink::red, Ink::green, Ink::dim, Ink::dim, Ink::magenta};
  const auto cell = [&](std::size_t index, const std::string& text, Ink ink) {
    screen.at(kFirstCell + (index + 1) * kCell - text.size(), text, ink);
  };
  screen.gap().at(kVerdictColumn, "class", Ink::dim);
  for (std::size_t i = 0; i < kVerdicts.size(); ++i)
    cell(i, std::string(sys::name_of(kVerdicts.at(i))), Ink::dim);
  for (const RowClass& group : by_class(rows, today)) {
    const Tally counts = tally(group.rows);
    screen.at(kVerdictColumn, group.name);
    for (std::size_t i = 0; i < kVerdicts.size(); ++i) {
      const std::size_t count = counts.verdicts.at(i);
      cell(i, count == 0 ? "-" : std::to_string(count), count == 0 ? Ink::dim : kInks.at(i));
    }
  }
}

// About two lines beside a row's id.
std::string shortened(std::string_view whole) {
  constexpr std::size_t kRoom = 96;
  constexpr std::string_view kMore = " ...";
  std::string text = sys::printable(whole);
  if (text.size() <= kRoom) return text;
  const std::size_t space = text.rfind(' ', kRoom - kMore.size());
  return space == text.npos ? text : text.substr(0, space).append(kMore);
}

void put_open_row(Screen& screen, const Row& row, Date today) {
  screen.at(kRowColumn, sys::name_of(row.severity), Ink::red).at(kRowIdColumn, row.id, Ink::bold);
  const bool asserted = row.evidence == model::Evidence::asserted;
  const std::string seen = row.source.empty() ? gist(row) : row.source;
  screen.at(kRowGistColumn, asserted ? "asserted: " + seen : shortened(gist(row)), Ink::dim);
  if (row.accepted)
    screen.at(kRowIdColumn, "accepted " + acceptance_phrase(*row.accepted, today), Ink::red);
}

void put_open_by_cause(Screen& screen, const std::vector<Row>& rows, Date today) {
  const std::vector<Cause> causes = by_cause(rows, [&](const Row& row) {
    return gate::fails(gate::standing(row, today)) ? std::optional(row.fix) : std::nullopt;
  });
  if (!causes.empty()) screen.gap().at(0, "open", Ink::red).then("under each fix", Ink::dim);
  for (const Cause& cause : causes) {
    screen.at(kVerdictColumn, cause.text);
    for (const Row* row : cause.rows) put_open_row(screen, *row, today);
  }
}

void put_undecided(Screen& screen, const std::vector<Row>& rows) {
  for (const Verdict verdict : {Verdict::error, Verdict::not_run}) {
    const std::vector<Cause> causes = by_cause(rows, [&](const Row& row) {
      return row.verdict == verdict && !row.deferred ? std::optional(row.reason) : std::nullopt;
    });
    if (!causes.empty())
      screen.gap().at(0, sys::name_of(verdict), Ink::magenta).then("under each cause", Ink::dim);
    // A launch that fails leaves every row undecided, and their ids would hide the cause.
    constexpr std::size_t kMostNamed = 24;
    for (const Cause& cause : causes) {
      const std::size_t count = cause.rows.size();
      screen.at(kRowColumn, cause.text);
      screen.at(kRowIdColumn, count > kMostNamed ? counted(count, "row") : ids_of(cause),
                Ink::bold);
    }
  }
}

void put_accepted(Screen& screen, const std::vector<Row>& rows, Date today) {
  const auto terms = [&](const Row& row) -> std::optional<std::string> {
    if (gate::standing(row, today) != Standing::accepted) return std::nullopt;
    return acceptance_phrase(*row.accepted, today);
  };
  for (const Cause& cause : by_cause(rows, terms))
    screen.at(0, "accepted", Ink::yellow)
        .at(kIdColumn, ids_of(cause))
        .at(kIdColumn, cause.text, Ink::dim);
}

void put_deferred(Screen& screen, const std::vector<Row>& rows) {
  const auto need = [](const Row& row) {
    return row.deferred ? std::optional(row.reason.substr(0, row.reason.find_first_of(":;")))
                        : std::nullopt;
  };
  for (const Cause& cause : by_cause(rows, need)) {
    screen.at(0, "deferred", Ink::dim);
    screen.at(kIdColumn, counted(cause.rows.size(), "row") + ": " + cause.text, Ink::dim);
  }
}

}  // namespace

std::string brief_table(const model::Report& report, Date today, bool colour) {
  Screen screen(colour);
  screen.at(0, sys::printable(report.target), Ink::bold).then(setting(report));
  put_counts(screen, report.rows, today);
  put_open_by_cause(screen, report.rows, today);
  put_undecided(screen, report.rows);
  put_accepted(screen.gap(), report.rows, today);
  put_deferred(screen, report.rows);
  Strings problems = report.problems;
  for (const Row& row : report.rows) {
    if (!row.disagreement.empty())
      screen.at(0, "conflict", Ink::yellow).at(kIdColumn, row.id + ": " + row.disagreement);
    if (gate::is_undecided(row)) std::erase(problems, row.reason);
  }
  put_remarks(screen, report.warnings, problems);
  const bool live_and_open = report.lab && gate::exit_code(report, today) == model::Exit::fail;
  screen.at(0, "more", Ink::dim);
  screen.at(kIdColumn,
            live_and_open ? "--verbose shows every row, `replay ID` one row's calls, and `advise` "
                            "tries out fixes"
                          : "--verbose shows every row",
            Ink::dim);
  put_result(screen, report, today);
  return screen.finish();
}

}  // namespace esc::report
