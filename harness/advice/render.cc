#include "harness/advice/render.h"

#include "harness/report/json_tree.h"
#include "harness/report/screen.h"

namespace esc::advice {
namespace {

using report::counted;
using report::Ink;
using report::Screen;

constexpr std::size_t kLabelColumn = 2;
constexpr std::size_t kTextColumn = 14;

Strings open_rows(const model::Report& report) {
  Strings ids;
  for (const model::Row& row : report.rows) {
    if (row.verdict == model::Verdict::open) ids.push_back(row.id);
  }
  return ids;
}

Strings undecided_rows(const model::Report& report) {
  Strings ids;
  for (const model::Row& row : report.rows) {
    if (gate::is_undecided(row)) ids.push_back(row.id);
  }
  return ids;
}

// From the working folder, if it lies there.
std::string name_of(const Path& file) {
  std::error_code ignored;
  const Path here = std::filesystem::current_path(ignored);
  return sys::within(file, here) ? file.lexically_relative(here) : file;
}

void put(Screen& screen, std::string_view label, const std::string& text, Ink ink = Ink::plain) {
  if (!text.empty()) screen.at(kLabelColumn, label, Ink::dim).at(kTextColumn, text, ink);
}

void put_changes(Screen& screen, const Advice& advice) {
  for (const Kept& kept : advice.kept) {
    screen.gap().at(0, counted(kept.closed.size() + kept.inapplicable.size(), "row"), Ink::green);
    screen.at(kTextColumn, kept.change.words, Ink::bold);
    put(screen, "blocks", sys::join(kept.closed, " "));
    put(screen, "makes n-a", sys::join(kept.inapplicable, " "));
    put(screen, "may break", kept.change.may_break, Ink::yellow);
  }
  if (!advice.rejected.empty()) screen.gap().at(0, "Left out:", Ink::bold);
  for (const Rejected& rejected : advice.rejected)
    screen.at(kTextColumn, rejected.words).at(kTextColumn + 2, rejected.reason, Ink::dim);
}

void put_outcome(Screen& screen, const Advice& advice) {
  screen.gap().at(0, advice.kept.empty() ? "With no change:" : "With all the changes:", Ink::bold);
  put(screen, "closed too", sys::join(advice.closed_together, " "));
  put(screen, "worse", sys::join(advice.worse, " "), Ink::red);
  put(screen, "open", sys::join(open_rows(advice.after), " "));
  put(screen, "undecided", sys::join(undecided_rows(advice.after), " "), Ink::magenta);
  if (const std::size_t deferred = report::tally(advice.after.rows).deferred)
    put(screen, "deferred", counted(deferred, "row") + " that this lab or tier cannot try");
  for (const auto& [path, file] : advice.variant.files) {
    put(screen, "wrote",
        name_of(path) + (file.replaces.empty() ? "" : ", to be used as " + name_of(file.replaces)));
  }
  if (advice.kept.empty()) return;
  screen.gap().at(0, "The launch with these changes:", Ink::bold).gap();
  screen.whole_line("    " + sys::shell_quote(advice.variant.launch));
}

report::Json summary_of(const model::Report& report) {
  report::Json counts = report::Json::object();
  for (const auto& [key, count] : report::summary_counts(report.rows))
    counts[std::string(key)] = count;
  return {{"summary", counts},
          {"open", report::texts(open_rows(report))},
          {"undecided", report::texts(undecided_rows(report))},
          {"problems", report::texts(report.problems)}};
}

}  // namespace

std::string table(const Advice& advice, bool colour) {
  Screen screen(colour);
  screen.at(0, sys::printable(advice.before.target), Ink::bold).then(setting(advice.before));
  if (advice.after.problems.empty()) {
    put_changes(screen, advice);
    put_outcome(screen, advice);
  }
  screen.gap();
  for (const std::string& problem : advice.after.problems)
    put(screen, "problem", problem, Ink::red);
  const std::size_t before = open_rows(advice.before).size();
  if (advice.sound()) {
    screen.gap().at(0,
                    std::format("{} before and {} after, in {}", counted(before, "open row"),
                                open_rows(advice.after).size(), counted(advice.runs, "run")),
                    Ink::bold);
  } else {
    screen.gap().at(0,
                    !advice.before.problems.empty()
                        ? "INCOMPLETE: the sandbox could not be measured as it is"
                        : "INCOMPLETE: the changes do not hold together",
                    Ink::magenta);
  }
  return screen.finish();
}

std::string json(const Advice& advice) {
  using report::Json;
  using report::text;
  using report::texts;
  Json changes = Json::array();
  for (const Kept& kept : advice.kept) {
    changes.push_back({{"change", text(kept.change.words)},
                       {"closed", texts(kept.closed)},
                       {"inapplicable", texts(kept.inapplicable)},
                       {"may_break", text(kept.change.may_break)}});
  }
  Json rejected = Json::array();
  for (const Rejected& each : advice.rejected)
    rejected.push_back({{"change", text(each.words)}, {"reason", text(each.reason)}});
  Json files = Json::array();
  for (const auto& [path, file] : advice.variant.files) {
    files.push_back({{"path", path.string()},
                     {"replaces", file.replaces.empty() ? Json() : Json(file.replaces.string())}});
  }
  // The launch and the paths are the user's own, and must stay fit to run.
  return report::dump({{"format", 1},
                       {"result", advice.sound() ? "measured" : "incomplete"},
                       {"target", text(advice.before.target)},
                       {"launch", advice.variant.launch},
                       {"files", files},
                       {"changes", changes},
                       {"closed_together", texts(advice.closed_together)},
                       {"worse", texts(advice.worse)},
                       {"rejected", rejected},
                       {"before", summary_of(advice.before)},
                       {"after", summary_of(advice.after)},
                       {"runs", advice.runs}});
}

}  // namespace esc::advice
