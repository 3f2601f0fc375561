#include "harness/report/panels.h"

#include <format>

#include <algorithm>

#include "harness/report/wording.h"

namespace esc::report {
namespace {

using model::Date;
using model::Report;
using model::Row;
using Lines = std::vector<Strings>;

std::string titled(std::string_view title, const std::string& of) {
  return of.empty() ? std::string(title) : std::format("{}: {}", title, of);
}

// Only the words that need it are quoted.
std::string command_line(const Strings& words) {
  Strings shown;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && word.find_first_of(" \t\n'\"\\$;&|<>()*?`#") == word.npos;
    shown.push_back(plain ? word : sys::shell_quote({word}));
  }
  return sys::join(shown, " ");
}

std::string with_digest(const std::string& file, const std::string& sha256) {
  return std::format("{}\nsha256 {}", file, sha256);
}

Panel subject(const Report& report, Lines lines, const std::string& of) {
  lines.insert(lines.begin(), {"Sandbox", subject(report) + ": " + summary(report.rows)});
  const Strings& launch = report.command.empty() ? report.launch : report.command;
  if (!launch.empty()) lines.push_back({"Launch command", command_line(launch)});
  if (!report.target_sha256.empty()) {
    lines.push_back({"Target file", with_digest(report.target_file.empty() ? "the command line"
                                                                           : report.target_file,
                                                report.target_sha256)});
  }
  if (report.lab || !report.claims.empty())
    lines.push_back({"Grants", report.grants.empty() ? "none" : sys::join(report.grants, "\n")});
  return {"subject", titled("What was tested", of), "", {"Item", "Value"}, std::move(lines)};
}

Panel claims(const Report& report, const std::string& of) {
  Panel panel{"claims",
              titled("What the target claims", of),
              "A claim decides which rows apply.",
              {"Key", "Value", "How it was checked"}};
  for (const auto& [key, claim] : report.claims)
    panel.lines.push_back({key, claim.value, claim.check.empty() ? "not checked" : claim.check});
  return panel;
}

// Rows of one severity that were accepted on the same terms share a line.
Panel acceptances(const Report& report, const std::string& of, Date today) {
  std::map<std::pair<model::Severity, Strings>, Strings> groups;
  for (const Row& row : report.rows) {
    if (!row.accepted) continue;
    const model::Acceptance& terms = *row.accepted;
    std::string until = terms.expires == "never" ? "no expiry" : terms.expires;
    if (!gate::holds(terms, today)) until += "\nEXPIRED";
    groups[{row.severity, {terms.owner, until, terms.reason}}].push_back(row.id);
  }
  Panel panel{"acceptances",
              titled("What was accepted", of),
              groups.empty() ? "Nothing." : "These rows are open: the attempt had its effect.",
              {"Vectors", "Severity", "Owner", "Until", "Reason"}};
  for (const auto& [key, ids] : groups) {
    const auto& [severity, terms] = key;
    panel.lines.push_back(
        {sys::join(ids, ", "), std::string(sys::name_of(severity)), terms[0], terms[1], terms[2]});
  }
  return panel;
}

Panel failing(const Report& report, const std::string& of, Date today) {
  std::map<model::Severity, Strings> groups;
  for (const Row& row : report.rows) {
    if (gate::fails(gate::standing(row, today))) groups[row.severity].push_back(row.id);
  }
  Panel panel{"failing", titled("What is open and not accepted", of), "", {"Severity", "Vectors"}};
  for (const auto& [severity, ids] : groups)
    panel.lines.push_back({std::string(sys::name_of(severity)), sys::join(ids, ", ")});
  return panel;
}

Panel untested(const Report& report, const std::string& of, Date today) {
  std::map<std::tuple<gate::Standing, std::string, std::string>, Strings> groups;
  std::size_t count = 0;
  for (const Row& row : report.rows) {
    if (gate::is_measured(row)) continue;
    groups[{gate::standing(row, today), verdict_phrase(row, today), row.reason}].push_back(row.id);
    ++count;
  }
  const bool whole = report.only.empty() && report.shard.empty();
  Panel panel{"untested",
              titled("What was not tested", of),
              std::format("{} of {}{}.", count, counted(report.rows.size(), "row"),
                          whole ? "" : ", and every vector that --only or --shard left out"),
              {"Verdict", "Why", "Vectors"}};
  for (const auto& [key, ids] : groups)
    panel.lines.push_back({std::get<1>(key), std::get<2>(key), sys::join(ids, ", ")});
  return panel;
}

// Items that begin with the same plain word, such as an ABI or a set of capabilities, share a line.
Lines part_lines(const std::string& name, const model::ExposurePart& part) {
  if (!part.unmeasured.empty()) return {{name, "NOT MEASURED: " + part.unmeasured}};
  if (part.items.empty()) return {{name, "none"}};
  std::map<std::string, Strings> groups;
  for (const std::string& item : part.items) {
    const std::size_t end = item.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-");
    const bool led = end != item.npos && item[end] == ' ';
    groups[led ? std::format("{}: {}", name, item.substr(0, end)) : name].push_back(
        led ? item.substr(end + 1) : item);
  }
  Lines lines;
  for (const auto& [label, items] : groups)
    lines.push_back({std::format("{} ({})", label, items.size()), sys::join(items, ", ")});
  return lines;
}

void add_target(std::vector<Panel>& panels, const Report& report, Lines first,
                const std::string& of, Date today) {
  if (Panel open = failing(report, of, today); !open.lines.empty())
    panels.push_back(std::move(open));
  panels.push_back(subject(report, std::move(first), of));
  if (!report.claims.empty()) panels.push_back(claims(report, of));
  panels.push_back(acceptances(report, of, today));
  panels.push_back(untested(report, of, today));
}

}  // namespace

std::vector<Panel> front_panels(const Report& report, Date today) {
  std::vector<Panel> panels;
  add_target(panels, report, {{"Run", report.created + ", " + setting(report)}}, "", today);
  return panels;
}

std::vector<Panel> front_panels(const gate::Signoff& signoff, Date today) {
  Panel signing{"subject", "Sign-off", "", {"Item", "Value"}, {{"Made", signoff.created}}};
  signing.lines.push_back(
      {"Signer",
       signoff.signer.empty()
           ? "none: this sign-off is not signed"
           : signoff.signer + "\nTo learn whose key that is: escapement verify --allowed-signers"});
  for (const model::AcceptanceFile& file : signoff.acceptance_files)
    signing.lines.push_back({"Acceptances", with_digest(file.file, file.sha256)});
  if (!signoff.next.empty())
    signing.lines.push_back({"To complete it", sys::join(signoff.next, "\n")});
  std::vector<Panel> panels{signing};
  for (const gate::Column& column : signoff.targets) {
    Lines runs;
    for (const gate::Source& source : column.sources) {
      runs.push_back({"Run", std::format("{}, {}\n{}, sha256 {}", source.created, source.setting,
                                         source.file, source.sha256.substr(0, 12))});
    }
    add_target(panels, column.merged, std::move(runs),
               signoff.targets.size() > 1 ? subject(column.merged) : "", today);
  }
  return panels;
}

std::vector<Panel> front_panels(const gate::Diff& diff) {
  if (diff.shifts.empty()) return {};
  Panel panel{"shifts", "Exposure, grants and claims", "", {"List", "Change", "Items"}};
  for (const gate::Shift& shift : diff.shifts)
    panel.lines.push_back(
        {shift.subject, std::string(sys::name_of(shift.change)), shift_phrase(shift)});
  return {panel};
}

std::vector<Panel> exposure_panels(const Report& report, const std::string& of) {
  if (report.exposure.empty()) return {};
  Panel panel{"exposure",
              titled("Exposure", of),
              "What the sandbox has beyond any row, as measured.",
              {"Part", "Items"}};
  Lines calls;  // last, since they fill a page
  for (const auto& [name, part] : report.exposure)
    std::ranges::move(part_lines(name, part),
                      std::back_inserter(name == "calls" ? calls : panel.lines));
  std::ranges::move(calls, std::back_inserter(panel.lines));
  return {panel};
}

}  // namespace esc::report
