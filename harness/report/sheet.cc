#include "harness/report/sheet.h"

#include <format>

#include <algorithm>
#include <set>

namespace esc::report {
namespace {

using model::Date;
using model::Row;

void lay_out(Sheet& sheet, Date today) {
  std::map<std::string_view, SheetLine> lines;
  for (std::size_t column = 0; column < sheet.columns.size(); ++column) {
    for (const Row& row : sheet.columns[column].report->rows) {
      SheetLine& line = lines[row.id];
      line.id = row.id;
      line.cells.resize(sheet.columns.size());
      line.cells[column] = &row;
      if (line.worst == nullptr || urgency(row, today) < urgency(*line.worst, today)) {
        line.worst = &row;
      }
      line.notable = gate::standing(*line.worst, today) <= gate::Standing::accepted;
    }
  }
  std::vector<Row> worst;
  for (const SheetColumn& column : sheet.columns) {
    for (const Row& row : column.report->rows) {
      if (lines[row.id].worst == &row) worst.push_back(row);
    }
  }
  for (const RowClass& group : by_class(worst, today)) {
    SheetClass& laid = sheet.classes.emplace_back(SheetClass{group.name});
    for (const Row& row : group.rows) laid.lines.push_back(std::move(lines[row.id]));
  }
}

}  // namespace

std::vector<Row> SheetClass::rows_of(std::size_t column) const {
  std::vector<Row> rows;
  for (const SheetLine& line : lines) {
    if (line.cells[column] != nullptr) rows.push_back(*line.cells[column]);
  }
  return rows;
}

Strings Sheet::pin_names() const {
  std::set<std::string> names;
  for (const SheetColumn& column : columns) {
    for (const auto& [name, pin] : column.report->pins) names.insert(name);
  }
  return {names.begin(), names.end()};
}

std::string pin_phrase(const SheetColumn& column, const std::string& name) {
  const auto found = column.report->pins.find(name);
  if (found == column.report->pins.end()) return "";
  const auto& [version, sha256] = found->second;
  return version + (version.empty() || sha256.empty() ? "" : "\n") + sha256;
}

Sheet sheet(const model::Report& report, Date today) {
  Sheet made{.title = "Escape report for " + report.target,
             .created = report.created,
             .conclusion = conclusion(report, today),
             .problems = report.problems,
             .warnings = report.warnings,
             .columns = {{report.target, setting(report), &report}}};
  made.front = front_panels(report, today);
  made.back = exposure_panels(report, "");
  lay_out(made, today);
  return made;
}

Sheet sheet(const gate::Diff& diff, Date today) {
  Sheet made{.title = "Changes in " + diff.after.target,
             .created = diff.after.created,
             .conclusion = conclusion(diff),
             .problems = problems_of(diff),
             .warnings = diff.warnings,
             .moves = diff.moves,
             .columns = {{"old", setting(diff.before), &diff.before},
                         {"new", setting(diff.after), &diff.after}},
             .comparison = true,
             .front = front_panels(diff)};
  lay_out(made, today);
  std::map<std::string_view, std::string> changes;
  for (const gate::Flip& flip : diff.flips) {
    changes[flip.latest().id] =
        std::format("{}: {}", sys::name_of(flip.change), flip_phrase(flip, today));
  }
  for (SheetClass& group : made.classes) {
    for (SheetLine& line : group.lines) {
      line.change = changes[line.id];
      line.notable = !line.change.empty();
    }
  }
  return made;
}

Sheet sheet(const gate::Signoff& signoff, Date today) {
  Sheet made{.title = "Sign-off of release " + signoff.release,
             .created = signoff.created,
             .conclusion = conclusion(signoff, today),
             .front = front_panels(signoff, today)};
  for (const gate::Column& column : signoff.targets) {
    const model::Report& merged = column.merged;
    const auto add = [&](Strings& to, const Strings& from) {
      for (const std::string& text : from) to.push_back(subject(merged) + ": " + text);
    };
    add(made.problems, column.conflicts);
    add(made.problems, merged.problems);
    add(made.warnings, merged.warnings);
    std::ranges::move(exposure_panels(merged, signoff.targets.size() > 1 ? subject(merged) : ""),
                      std::back_inserter(made.back));
    made.columns.push_back({subject(merged),
                            setting(merged) + ", " + counted(column.sources.size(), "report"),
                            &merged});
  }
  lay_out(made, today);
  return made;
}

}  // namespace esc::report
