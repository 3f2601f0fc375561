#include "harness/report/table.h"

#include <format>

#include <algorithm>
#include <set>
#include <utility>

#include "harness/model/report_pins.h"
#include "harness/report/sheet.h"
#include "harness/report/table_parts.h"

namespace esc::report {
namespace {

using model::Date;
using model::Row;
using model::Verdict;

constexpr std::size_t kFactColumn = 21;

void put_pins(Screen& screen, const model::Pins& pins) {
  std::size_t files = 0;
  std::size_t programs = 0;
  for (const auto& [name, pin] : pins) {
    files += name.starts_with(model::kFilePin) ? 1 : 0;
    programs += name.starts_with(model::kProgramPin) ? 1 : 0;
    if (model::is_input_pin(name)) continue;
    screen.at(kVerdictColumn, "pin", Ink::dim).at(kIdColumn, name, Ink::dim);
    screen.at(kGistColumn, gate::describe(pin), Ink::dim);
  }
  if (files + programs == 0) return;
  screen.at(kVerdictColumn, "pins", Ink::dim);
  screen.at(kIdColumn, counted(files, "file") + ", " + counted(programs, "program"), Ink::dim);
}

void put_facts(Screen& screen, std::size_t column, const Row& row, Date today) {
  for (const Fact& fact : facts(row, today)) {
    screen.at(column, fact.label, Ink::dim).at(column + kFactColumn - kIdColumn, fact.text);
  }
}

void put_open(Screen& screen, const Row& row, Date today) {
  const Ink ink = ink_of(gate::standing(row, today));
  const std::string marks = verdict_phrase(row, today).substr(sys::name_of(row.verdict).size());
  screen.at(kVerdictColumn, "open", ink).at(kIdColumn, row.id, Ink::bold);
  screen.at(kGistColumn, std::format("{}{}", sys::name_of(row.severity), marks), ink);
  put_facts(screen, kIdColumn, row, today);
}

void put_blocked(Screen& screen, const Row& row) {
  const bool asserted = row.evidence == model::Evidence::asserted;
  screen.at(kVerdictColumn, "blocked", Ink::green).at(kIdColumn, row.id);
  screen.at(kGistColumn, asserted ? "asserted: " + gist(row) : gist(row));
  Strings story{row.attempt, row.witness, row.refusal.empty() ? "" : row.source, row.reason};
  if (row.record) story.push_back("host record: " + *row.record);
  std::erase(story, "");
  screen.at(kIdColumn + 2, sys::join(story, "; "), Ink::dim);
  if (!row.disagreement.empty()) {
    screen.at(kIdColumn + 2, "conflict: " + row.disagreement, Ink::yellow);
  }
}

// Reasons that several classes share, or that are a problem of the whole run, are printed once,
// beneath the table. A short one is quicker to read again than to look up, unless it is the cause
// of a failure.
Strings footnotes(const model::Report& report) {
  std::map<std::string_view, std::set<std::string_view>> users;
  for (const std::string& problem : report.problems) users[problem].insert("");
  Strings notes;
  for (const Row& row : report.rows) {
    const bool brief = row.reason.size() <= kScreenWidth - kGistColumn &&
                       !row.reason.contains("\n") && row.verdict != Verdict::error;
    if (gate::is_measured(row) || row.reason.empty() || (brief && !users.contains(row.reason)))
      continue;
    auto& classes = users[row.reason];
    if (classes.insert(model::class_of(row.id)).second && classes.size() == 2) {
      notes.push_back(row.reason);
    }
  }
  return notes;
}

// The rows of a class that share the verdict and the reason of `first`.
void put_unmeasured(Screen& screen, const Row& first, const Strings& ids, const Strings& notes,
                    Date today) {
  const Ink ink = ink_of(gate::standing(first, today));
  const Ink body = ink == Ink::dim ? Ink::dim : Ink::plain;
  const auto note = std::ranges::find(notes, first.reason);
  std::string reason =
      note == notes.end() ? first.reason : std::format("see note {}", note - notes.begin() + 1);
  if (first.deferred) reason = "deferred: " + reason;
  screen.at(kVerdictColumn, sys::name_of(first.verdict), ink);
  screen.at(kIdColumn, sys::join(ids, " "), body);
  const bool beside = reason.size() <= kScreenWidth - kGistColumn && ids.size() == 1;
  screen.at(beside ? kGistColumn : kIdColumn + 2, reason, body);
}

void put_class(Screen& screen, const RowClass& group, const Strings& notes, Date today) {
  screen.gap().at(0, group.name, Ink::bold).then(brief_summary(group.rows), Ink::dim);
  const auto cause = [](const Row& row) {
    return std::tuple(row.verdict, row.deferred, std::string_view(row.reason));
  };
  std::map<decltype(cause(Row{})), Strings> alike;
  for (const Row& row : group.rows) alike[cause(row)].push_back(row.id);
  for (const Row& row : group.rows) {
    if (row.verdict == Verdict::open) {
      put_open(screen, row, today);
    } else if (row.verdict == Verdict::blocked) {
      put_blocked(screen, row);
    } else if (const Strings& ids = alike[cause(row)]; ids.front() == row.id) {
      put_unmeasured(screen, row, ids, notes, today);
    }
  }
}

// The table is longer than a screen, so what fails is named again beside the summary.
void put_recap(Screen& screen, const std::vector<Row>& rows, Date today) {
  std::map<model::Severity, Strings> failing;
  for (const Row& row : rows) {
    if (gate::fails(gate::standing(row, today))) failing[row.severity].push_back(row.id);
  }
  for (const auto& [severity, ids] : failing) {
    screen.at(0, sys::name_of(severity), Ink::red).at(kIdColumn, sys::join(ids, " "));
  }
}

// Columns `first` onwards, as many as fit. Returns the first that did not.
std::size_t put_grid(Screen& screen, const Sheet& sheet, std::size_t first, Date today) {
  constexpr std::size_t kFirstCell = 36;
  constexpr std::size_t kNarrowestCell = 10;
  std::vector<std::size_t> starts;
  for (std::size_t at = kFirstCell; first + starts.size() < sheet.columns.size();) {
    const std::string name = sys::printable(sheet.columns[first + starts.size()].name);
    const std::size_t width = std::max(kNarrowestCell, display_width(name) + 2);
    if (!starts.empty() && at + width + 2 > kScreenWidth) break;
    starts.push_back(std::exchange(at, at + width));
  }
  for (const SheetClass& group : sheet.classes) {
    screen.gap().at(0, group.name, Ink::bold);
    for (std::size_t i = 0; i < starts.size(); ++i) {
      screen.at(starts[i], sheet.columns[first + i].name, Ink::bold);
    }
    for (const SheetLine& line : group.lines) {
      screen.at(kVerdictColumn, line.id);
      for (std::size_t i = 0; i < starts.size(); ++i) {
        const Row* row = line.cells[first + i];
        if (row == nullptr) continue;
        screen.at(starts[i],
                  std::format("{}{}", sys::name_of(row->verdict), row->accepted ? "*" : ""),
                  ink_of(gate::standing(*row, today)));
      }
    }
  }
  return first + starts.size();
}

void put_column(Screen& screen, const gate::Column& column, Date today) {
  const model::Report& merged = column.merged;
  screen.gap().at(0, subject(merged) + ": " + summary(merged.rows), Ink::bold);
  for (const gate::Source& source : column.sources) {
    screen.at(kVerdictColumn, "report", Ink::dim).at(kIdColumn, source.file, Ink::dim);
    screen.at(kGistColumn, source.created + ", " + source.setting, Ink::dim);
  }
  for (const std::string& grant : merged.grants)
    screen.at(kVerdictColumn, "grant", Ink::yellow).at(kIdColumn, grant);
  put_pins(screen, merged.pins);
  for (const Row& row : merged.rows) {
    if (!row.accepted) continue;
    screen.at(kVerdictColumn, "open*", ink_of(gate::standing(row, today))).at(kIdColumn, row.id);
    screen.at(kGistColumn, "accepted " + acceptance_phrase(*row.accepted, today));
  }
  put_remarks(screen, merged.warnings, column.conflicts);
  put_remarks(screen, {}, merged.problems);
  put_recap(screen, merged.rows, today);
}

}  // namespace

std::string table(const gate::Signoff& signoff, Date today, bool colour) {
  const Sheet whole = sheet(signoff, today);
  Screen screen(colour);
  screen.at(0, whole.title, Ink::bold).then(signoff.created, Ink::dim);
  for (std::size_t next = 0; next < whole.columns.size();) {
    next = put_grid(screen, whole, next, today);
  }
  for (const gate::Column& column : signoff.targets) put_column(screen, column, today);
  if (!signoff.next.empty()) screen.gap().at(0, "To supply what is missing:", Ink::bold);
  for (const std::string& command : signoff.next) screen.whole_line("    " + command);
  if (!signoff.signer.empty())
    screen.gap().at(0, "signer", Ink::bold).at(kIdColumn, signoff.signer);
  put_conclusion(screen.gap(), whole.conclusion);
  return screen.finish();
}

std::string table(const gate::Verification& verification, bool colour) {
  constexpr std::array kInks{Ink::red, Ink::magenta, Ink::yellow, Ink::green};
  Screen screen(colour);
  for (const gate::Check& check : verification.checks) {
    screen.at(0, sys::name_of(check.state), kInks.at(static_cast<std::size_t>(check.state)));
    screen.at(kIdColumn, check.subject).at(kGistColumn, check.detail);
  }
  put_conclusion(screen.gap(), conclusion(verification));
  return screen.finish();
}

std::string table(const model::Report& report, Date today, bool colour) {
  Screen screen(colour);
  screen.at(0, sys::printable(report.target), Ink::bold).then(setting(report));
  put_pins(screen, report.pins);
  const Strings notes = footnotes(report);
  for (const RowClass& group : by_class(report.rows, today)) put_class(screen, group, notes, today);
  screen.gap();
  Strings problems = report.problems;
  for (std::size_t i = 0; i < notes.size(); ++i) {
    screen.at(0, std::format("note {}", i + 1), Ink::bold).at(kIdColumn, notes[i]);
    std::erase(problems, notes[i]);
  }
  put_remarks(screen, report.warnings, problems);
  put_recap(screen.gap(), report.rows, today);
  put_result(screen, report, today);
  return screen.finish();
}

std::string table(const gate::Diff& diff, Date today, bool colour) {
  constexpr std::size_t kNameColumn = 15;
  constexpr std::size_t kPhraseColumn = 48;
  constexpr std::array kInks{Ink::red, Ink::yellow, Ink::green};
  Screen screen(colour);
  screen.at(0, "old", Ink::dim).then(diff.before.target, Ink::bold).then(setting(diff.before));
  screen.at(0, "new", Ink::dim).then(diff.after.target, Ink::bold).then(setting(diff.after)).gap();
  for (const gate::PinMove& move : diff.moves) {
    screen.at(kVerdictColumn, "pin moved", Ink::yellow).at(kNameColumn, move.name, Ink::bold);
    screen.then(move_phrase(move));
  }
  screen.gap();
  std::set<std::string_view> reasons;
  for (const gate::Flip& flip : diff.flips) {
    const Ink ink = kInks.at(static_cast<std::size_t>(flip.change));
    screen.at(kVerdictColumn, sys::name_of(flip.change), ink).at(kNameColumn, flip.latest().id);
    screen.at(kPhraseColumn, flip_phrase(flip, today), ink);
    if (flip.change != gate::Change::regression || !flip.after) continue;
    if (gate::is_measured(*flip.after)) {
      put_facts(screen, kNameColumn, *flip.after, today);
    } else if (reasons.insert(flip.after->reason).second) {
      screen.at(kNameColumn + 2, flip.after->reason, Ink::dim);
    }
  }
  for (const gate::Shift& shift : diff.shifts) {
    const Ink ink = kInks.at(static_cast<std::size_t>(shift.change));
    screen.at(kVerdictColumn, sys::name_of(shift.change), ink).at(kNameColumn, shift.subject);
    screen.at(kPhraseColumn, shift_phrase(shift), ink);
  }
  put_remarks(screen.gap(), diff.warnings, problems_of(diff));
  put_conclusion(screen, conclusion(diff));
  return screen.finish();
}

}  // namespace esc::report
