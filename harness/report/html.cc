#include "harness/report/html.h"

#include <format>

#include <algorithm>

#include "harness/report/page.inc"

namespace esc::report {
namespace {

using gate::Standing;
using model::Date;
using model::Row;

// For content, and for attribute values in double quotes.
std::string escape_html(std::string_view raw) {
  std::string out;
  for (const char c : printable_lines(raw)) {
    if (c == '<' || c == '>' || c == '&' || c == '"') {
      out += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : "&quot;";
    } else {
      out += c;
    }
  }
  return out;
}

// The style sheet's class for a row.
std::string_view tone(const Row& row, Date today) {
  const Standing standing = gate::standing(row, today);
  if (standing == Standing::accepted) return "accepted";
  return standing == Standing::deferred ? "deferred" : sys::name_of(row.verdict);
}

std::string header(const Sheet& sheet) {
  std::string text = std::format(
      "<header><p class=\"brand\">escapement <time>{}</time></p><h1>{}</h1>\n"
      "<p class=\"result {}\">{}</p><ul class=\"remarks\">\n",
      escape_html(sheet.created), escape_html(sheet.title),
      sheet.conclusion.qualified ? "accepted" : result_name(sheet.conclusion.exit),
      escape_html(sheet.conclusion.text));
  const auto remark = [&](std::string_view style, std::string_view label, const std::string& what) {
    text += std::format("<li class=\"{}\"><b>{}</b> {}</li>\n", style, label, escape_html(what));
  };
  for (const std::string& problem : sheet.problems) remark("open", "Problem", problem);
  for (const gate::PinMove& move : sheet.moves) {
    remark("accepted", "Pin moved", move.name + ": " + move_phrase(move));
  }
  for (const std::string& warning : sheet.warnings) remark("accepted", "Warning", warning);
  return text + "</ul></header>\n";
}

std::string panels(const std::vector<Panel>& list) {
  std::string text;
  for (const Panel& panel : list) {
    text += "<h2>" + escape_html(panel.title) + "</h2>";
    if (!panel.note.empty()) text += "<p class=\"aside\">" + escape_html(panel.note) + "</p>";
    if (panel.lines.empty()) continue;
    text += std::format(R"(<div class="card"><table class="panel {}"><thead><tr>)", panel.kind);
    for (const std::string& cell : panel.head) text += "<th>" + escape_html(cell) + "</th>";
    text += "</tr></thead><tbody>\n";
    for (const Strings& line : panel.lines) {
      text += "<tr>";
      for (const std::string& cell : line) text += "<td>" + escape_html(cell) + "</td>";
      text += "</tr>\n";
    }
    text += "</tbody></table></div>\n";
  }
  return text;
}

// A mark for each vector, and the counts in words.
std::string matrix_cell(const SheetClass& group, std::size_t column, Date today) {
  std::vector<Row> rows = group.rows_of(column);
  std::ranges::stable_sort(rows, {}, [&](const Row& row) { return urgency(row, today); });
  std::string marks;
  for (const Row& row : rows) {
    marks += std::format(R"(<i class="{}" title="{}"></i>)", tone(row, today), escape_html(row.id));
  }
  return std::format(R"(<td><span class="marks">{}</span><small>{}</small></td>)", marks,
                     brief_summary(rows));
}

std::string matrix_html(const Sheet& sheet, Date today) {
  std::string text =
      "<h2>Rows by class</h2><div class=\"card\"><table class=\"matrix\"><thead><tr><th>Class</th>";
  for (const SheetColumn& column : sheet.columns) {
    text += std::format("<th>{}<small>{}</small></th>", escape_html(column.name),
                        escape_html(column.setting));
  }
  text += "</tr></thead><tbody>\n";
  for (const SheetClass& group : sheet.classes) {
    text += std::format(R"(<tr><th><a href="#class-{0}">{0}</a></th>)", escape_html(group.name));
    for (std::size_t i = 0; i < sheet.columns.size(); ++i) text += matrix_cell(group, i, today);
    text += "</tr>\n";
  }
  text += "</tbody><tfoot><tr><th>All</th>";
  for (const SheetColumn& column : sheet.columns) {
    text += std::format("<td>{}</td>", summary(column.report->rows));
  }
  return text + "</tr></tfoot></table></div>\n";
}

std::string pins_html(const Sheet& sheet) {
  const Strings names = sheet.pin_names();
  if (names.empty()) return "";
  std::string text =
      "<h2>Pins</h2><div class=\"card\"><table class=\"pins\"><thead><tr><th>Pin</th>";
  for (const SheetColumn& column : sheet.columns)
    text += "<th>" + escape_html(column.name) + "</th>";
  text += "</tr></thead><tbody>\n";
  for (const std::string& name : names) {
    text += "<tr><th>" + escape_html(name) + "</th>";
    for (const SheetColumn& column : sheet.columns) {
      text += "<td>" + escape_html(pin_phrase(column, name)) + "</td>";
    }
    text += "</tr>\n";
  }
  return text + "</tbody></table></div>\n";
}

std::string filters(const Sheet& sheet) {
  std::string text =
      "<form id=\"filters\" hidden><input type=\"search\" id=\"search\" "
      "aria-label=\"Search\" placeholder=\"Search ids and evidence\">";
  const auto box = [&](std::string_view group, std::string_view value, bool checked) {
    text += std::format(
        R"(<label class="{1}"><input type="checkbox" name="{0}" value="{1}"{2}>{1}</label>)", group,
        value, checked ? " checked" : "");
  };
  for (const model::Verdict verdict : kVerdicts) box("verdict", sys::name_of(verdict), false);
  if (sheet.comparison) box("notable", "flipped", true);
  if (sheet.columns.size() > 1 && !sheet.comparison) {
    text += R"(<select id="column" aria-label="Target"><option value="">every target</option>)";
    for (std::size_t i = 0; i < sheet.columns.size(); ++i) {
      text +=
          std::format(R"(<option value="{}">{}</option>)", i, escape_html(sheet.columns[i].name));
    }
    text += "</select>";
  }
  return text + "<output id=\"count\"></output></form>\n";
}

std::string evidence(const Row& row, Date today) {
  std::string text;
  const auto add = [&](std::string_view label, std::string_view value) {
    text += std::format("<dt>{}</dt><dd>{}</dd>", label, escape_html(value));
  };
  for (const Fact& fact : page_facts(row, today)) add(fact.label, fact.text);
  if (row.verdict == model::Verdict::open) add("severity", sys::name_of(row.severity));
  if (row.evidence) add("evidence", sys::name_of(*row.evidence));
  return "<dl>" + text + "</dl>";
}

std::string vector_line(const Sheet& sheet, const SheetLine& line, Date today) {
  const bool single = sheet.columns.size() == 1;
  std::string chips;
  std::string body;
  for (std::size_t i = 0; i < line.cells.size(); ++i) {
    const Row* row = line.cells[i];
    const std::string name = single ? "" : escape_html(sheet.columns[i].name);
    chips += std::format(
        R"(<span class="chip {}" data-column="{}" data-verdict="{}"><small>{}</small>{}</span>)",
        row == nullptr ? "n-a" : tone(*row, today), i,
        row == nullptr ? "" : sys::name_of(row->verdict), name,
        row == nullptr ? "absent" : verdict_phrase(*row, today));
    if (row == nullptr) continue;
    body += std::format(R"(<div data-column="{}">{}{}</div>)", i,
                        single ? "" : "<h4>" + name + "</h4>", evidence(*row, today));
  }
  std::string note = sheet.comparison ? line.change : gist(*line.worst);
  if (line.worst->verdict == model::Verdict::open && !sheet.comparison) {
    note = std::format("{}: {}", sys::name_of(line.worst->severity), line.worst->attempt);
  }
  return std::format(
      "<details id=\"{0}\"{1}><summary><code>{0}</code><span class=\"chips\">{2}</span>"
      "<span class=\"note\">{3}</span></summary><div class=\"evidence\">{4}</div></details>\n",
      escape_html(line.id), line.notable ? " data-notable" : "", chips, escape_html(note), body);
}

}  // namespace

std::string html(const Sheet& sheet, Date today) {
  std::string text = std::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
      "<title>{}</title>\n<style>\n{}</style></head><body>\n",
      escape_html(sheet.title), kPageStyle);
  text += header(sheet) + "<main>" + panels(sheet.front) + matrix_html(sheet, today) +
          panels(sheet.back) + pins_html(sheet);
  text += "<h2>Vectors</h2>" + filters(sheet);
  for (const SheetClass& group : sheet.classes) {
    text += std::format("<section id=\"class-{0}\"><h3>{0}</h3><div class=\"card\">\n",
                        escape_html(group.name));
    for (const SheetLine& line : group.lines) text += vector_line(sheet, line, today);
    text += "</div></section>\n";
  }
  return text += std::format("</main>\n<script>\n{}</script></body></html>\n", kPageScript);
}

}  // namespace esc::report
