#include "harness/report/markdown.h"

#include <format>

#include <algorithm>

namespace esc::report {
namespace {

using model::Date;
using model::Row;

// One line that makes no markup, link or table cell.
std::string escape(std::string_view raw, std::size_t longest = 600) {
  const std::string text = printable_lines(raw.substr(0, longest));
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool link = (c == ':' && text[i + 1] == '/') || (c == '.' && out.ends_with("www"));
    if (c == '\n') {
      out += "<br>";
    } else if (c == '<' || c == '>' || c == '&') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else {
      if (link || std::string_view("\\`*_[]|~#$@").find(c) != std::string_view::npos) out += '\\';
      out += c;
    }
  }
  return raw.size() > longest ? out + " ..." : out;
}

// The cells are Markdown already.
std::string table_line(const Strings& cells) { return "| " + sys::join(cells, " | ") + " |\n"; }

std::string table_head(const Strings& cells) {
  return "\n" + table_line(cells) + table_line(Strings(cells.size(), "---"));
}

template <typename Cell>
Strings across(const Sheet& sheet, std::string first, const Cell& cell) {
  Strings cells{std::move(first)};
  for (std::size_t i = 0; i < sheet.columns.size(); ++i) cells.push_back(cell(i));
  return cells;
}

std::string targets_head(const Sheet& sheet, std::string first) {
  return table_head(across(sheet, std::move(first),
                           [&](std::size_t i) { return escape(sheet.columns[i].name); }));
}

std::string verdict_cell(const Row* row, Date today) {
  if (row == nullptr) return "";
  const std::string phrase = verdict_phrase(*row, today);
  return gate::standing(*row, today) < gate::Standing::accepted ? "**" + phrase + "**" : phrase;
}

std::string opening(const Sheet& sheet) {
  std::string text =
      std::format("## {}\n\n**{}**\n\n", escape(sheet.title), escape(sheet.conclusion.text));
  for (const SheetColumn& column : sheet.columns) {
    text += std::format("- **{}** ({}): {}\n", escape(column.name), escape(column.setting),
                        summary(column.report->rows));
  }
  for (const gate::PinMove& move : sheet.moves) {
    text += std::format("- **Pin moved:** {}, {}\n", escape(move.name), escape(move_phrase(move)));
  }
  for (const std::string& line : sheet.problems) text += "- **Problem:** " + escape(line) + "\n";
  for (const std::string& line : sheet.warnings) text += "- Warning: " + escape(line) + "\n";
  return text;
}

std::string panel_table(const Panel& panel) {
  constexpr std::size_t kLongestCell = 20'000;
  if (panel.lines.empty()) return "\n" + escape(panel.note) + "\n";
  std::string text = panel.note.empty() ? "" : "\n" + escape(panel.note) + "\n";
  text += table_head(panel.head);
  for (const Strings& line : panel.lines) {
    Strings cells;
    for (const std::string& cell : line) cells.push_back(escape(cell, kLongestCell));
    text += table_line(cells);
  }
  return text;
}

std::string matrix(const Sheet& sheet) {
  std::string text = "\n### Rows by class\n" + targets_head(sheet, "Class");
  for (const SheetClass& group : sheet.classes) {
    text += table_line(across(sheet, escape(group.name),
                              [&](std::size_t i) { return brief_summary(group.rows_of(i)); }));
  }
  return text;
}

std::string evidence_cell(const Row* row, Date today) {
  if (row == nullptr) return "";
  Strings lines;
  for (const Fact& fact : page_facts(*row, today)) {
    lines.push_back(std::format("*{}:* {}", fact.label, escape(fact.text)));
  }
  return sys::join(lines, "<br>");
}

void add_notable(std::string& text, const Sheet& sheet, const SheetLine& line, Date today) {
  const std::string_view severity = sys::name_of(line.worst->severity);
  if (sheet.comparison) {
    text += table_line({escape(line.id), escape(line.change), std::string(severity),
                        evidence_cell(line.cells.back(), today)});
    return;
  }
  for (std::size_t i = 0; i < line.cells.size(); ++i) {
    const Row* row = line.cells[i];
    if (row == nullptr || gate::standing(*row, today) > gate::Standing::accepted) continue;
    const std::string where = line.cells.size() > 1 ? " in " + escape(sheet.columns[i].name) : "";
    text += table_line({escape(line.id), verdict_cell(row, today) + where, std::string(severity),
                        evidence_cell(row, today)});
  }
}

std::string notable(const Sheet& sheet, Date today) {
  std::vector<const SheetLine*> lines;
  for (const SheetClass& group : sheet.classes) {
    for (const SheetLine& line : group.lines) {
      if (line.notable) lines.push_back(&line);
    }
  }
  if (lines.empty()) return "";
  std::ranges::stable_sort(lines, {}, [&](const SheetLine* line) {
    return std::pair(!line->change.starts_with("regression"), urgency(*line->worst, today));
  });
  std::string text = sheet.comparison ? "\n### Rows that flipped\n" : "\n### Rows to look at\n";
  text += table_head({"Vector", "Verdict", "Severity", "Evidence"});
  for (const SheetLine* line : lines) add_notable(text, sheet, *line, today);
  return text;
}

std::string folded(std::string_view title, const std::string& body) {
  return std::format("\n<details><summary>{}</summary>\n{}\n</details>\n", title, body);
}

std::string pins(const Sheet& sheet) {
  const Strings names = sheet.pin_names();
  if (names.empty()) return "";
  std::string text = targets_head(sheet, "Pin");
  for (const std::string& name : names) {
    text += table_line(across(sheet, escape(name), [&](std::size_t i) {
      return escape(pin_phrase(sheet.columns[i], name));
    }));
  }
  return folded("Pins", text);
}

std::string every_row(const Sheet& sheet, Date today) {
  const bool single = sheet.columns.size() == 1;
  Strings head = across(sheet, "Vector", [&](std::size_t i) {
    return single ? "Verdict" : escape(sheet.columns[i].name);
  });
  head.emplace_back(single ? "Evidence" : "Does not prove");
  std::string text = table_head(head);
  for (const SheetClass& group : sheet.classes) {
    for (const SheetLine& line : group.lines) {
      Strings cells = across(sheet, escape(line.id),
                             [&](std::size_t i) { return verdict_cell(line.cells[i], today); });
      cells.push_back(single ? evidence_cell(line.worst, today) : escape(line.worst->unproven));
      text += table_line(cells);
    }
  }
  return folded("Every row", text);
}

}  // namespace

std::string markdown(const Sheet& sheet, Date today) {
  std::string text = opening(sheet);
  for (const Panel& panel : sheet.front)
    text += "\n### " + escape(panel.title) + "\n" + panel_table(panel);
  if (!sheet.comparison) text += matrix(sheet);
  text += notable(sheet, today);
  for (const Panel& panel : sheet.back) text += folded(escape(panel.title), panel_table(panel));
  text += pins(sheet);
  if (!sheet.comparison) text += every_row(sheet, today);
  if (text.size() <= kMaxMarkdownSize) return text;
  constexpr std::string_view kCut = "\n*Cut to fit a step summary. The other formats are whole.*\n";
  text.resize(text.rfind('\n', kMaxMarkdownSize - kCut.size() - 1) + 1);
  return text += kCut;
}

}  // namespace esc::report
