#include "harness/report/interchange.h"

#include <set>

#include "harness/report/json_tree.h"
#include "harness/sys/digest.h"

namespace esc::report {
namespace {

std::string uri_of(const Path& file) {
  std::error_code ignored;
  const Path base = file.is_absolute() ? std::filesystem::current_path(ignored) : Path();
  const Path relative = file.lexically_normal().lexically_proximate(base);
  std::string uri;
  for (const unsigned char c : relative.relative_path().string()) {
    const bool plain = std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-' || c == '_';
    uri += plain ? std::string(1, static_cast<char>(c)) : std::format("%{:02X}", c);
  }
  return uri;
}

// The place in a policy file if the row has one, and otherwise the target file.
Json location(const model::Report& report, const model::Row* row) {
  std::string file = report.target_file.empty() ? report.target : report.target_file;
  unsigned line = 1;
  if (row != nullptr) {
    const std::string place = row->source.substr(0, row->source.find(" ("));
    const std::size_t colon = place.rfind(':');
    const auto number = sys::parse_number<unsigned>(place.substr(colon + 1));
    if (colon != std::string::npos && number > 0U) {
      file = place.substr(0, colon);
      line = *number;
    }
  }
  Json physical;
  physical["artifactLocation"]["uri"] = uri_of(file);
  physical["region"]["startLine"] = line;
  return {{"physicalLocation", physical}};
}

// Only a hole has a vector's rule, and with it a severity.
bool is_hole(const Finding& finding) {
  return finding.outcome == Outcome::failed && finding.row != nullptr;
}

// GitHub demands all three texts, and takes up to 1024 characters of a description.
Json rule(const std::string& id, const std::string& brief, const std::string& full,
          const std::string& help) {
  constexpr std::size_t kLongest = 1000;
  Json object;
  object["id"] = text(id);
  object["shortDescription"]["text"] = text(brief.substr(0, kLongest));
  object["fullDescription"]["text"] = text(full.substr(0, kLongest));
  object["help"]["text"] = text(help);
  return object;
}

Json rule(const Finding& finding) {
  constexpr sys::Names<4> kScores{"9.5", "8.0", "5.5", "2.0"};  // GitHub's bands, by severity
  if (!is_hole(finding) && model::class_of(finding.id) == "exposure") {
    return rule("exposure.wider", "The sandbox has more than it had",
                "The sandbox has a path, socket, device, capability, call, variable or port that "
                "the old report did not list.",
                "Take it away again or, if it is meant, commit the new report as the baseline.");
  }
  if (!is_hole(finding)) {
    return rule("run.incomplete", "The evidence is incomplete",
                "A row could not be decided, or the run, comparison or sign-off had a problem.",
                "Mend the cause that the result names, and run again.");
  }
  const model::Row& row = *finding.row;
  Json object = rule(row.id, row.id + ": " + row.attempt,
                     std::format("The sandbox must block this attempt: {}.", row.attempt),
                     std::format("{} See `escapement explain {}`.", row.fix, row.id));
  object["properties"]["tags"] = texts({"security", std::string(model::class_of(row.id))});
  object["properties"]["security-severity"] = kScores.at(static_cast<std::size_t>(row.severity));
  return object;
}

// In a SARIF message, brackets can make a link and braces a placeholder.
std::string message_text(std::string_view raw) {
  std::string out;
  for (const char c : printable_lines(raw)) {
    if (c == '[' || c == ']' || c == '\\') out += '\\';
    if (c == '{' || c == '}') out += c;
    out += c;
  }
  return out;
}

Json result(const model::Report& report, const Finding& finding, const Json& rule_id) {
  Json object;
  object["ruleId"] = rule_id;
  object["level"] = finding.outcome == Outcome::failed ? "error" : "warning";
  object["message"]["text"] = message_text(
      std::format("{} in {}: {}\n{}", finding.id, report.target, finding.message, finding.detail));
  object["locations"].push_back(location(report, finding.row));
  // The one key that GitHub reads. Its own would be the same for every row of a target file.
  object["partialFingerprints"]["primaryLocationLineHash"] =
      sys::sha256(subject(report) + "\n" + finding.id).substr(0, 32);
  return object;
}

void add_resource(Json& list, const std::string& name, const std::string& sha256) {
  if (sha256.empty()) return;
  Json& resource = list.emplace_back();
  resource["name"] = text(name);
  resource["digest"]["sha256"] = text(sha256);
}

}  // namespace

std::string sarif(const std::vector<Suite>& suites) {
  Json rules = Json::array();
  Json results = Json::array();
  Json notes = Json::array();
  std::set<std::string> known;
  for (const Suite& suite : suites) {
    for (const Finding& finding : suite.findings) {
      if (finding.outcome == Outcome::noted) {
        notes.push_back(
            {{"level", "note"},
             {"message", {{"text", message_text(finding.id + ": " + finding.message)}}}});
      }
      if (finding.outcome != Outcome::failed && finding.outcome != Outcome::undecided) continue;
      const Json broken = rule(finding);
      if (known.insert(broken["id"].get<std::string>()).second) rules.push_back(broken);
      results.push_back(result(*suite.report, finding, broken["id"]));
    }
  }
  Json run;
  run["tool"]["driver"] = {
      {"name", "escapement"}, {"version", ESCAPEMENT_VERSION}, {"rules", rules}};
  if (!notes.empty())
    run["invocations"].push_back(
        {{"executionSuccessful", true}, {"toolExecutionNotifications", std::move(notes)}});
  run["results"] = std::move(results);
  return dump({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
               {"version", "2.1.0"},
               {"runs", Json::array({std::move(run)})}});
}

std::string in_toto(const gate::Signoff& signoff, const std::string& signoff_sha256,
                    model::Date today) {
  Json subjects = Json::array();
  Json configuration = Json::array();
  add_resource(configuration, "signoff.json", signoff_sha256);
  add_resource(configuration, "catalogue", signoff.catalogue_sha256);
  std::map<Outcome, Strings> tests;
  for (const Suite& suite : suites(signoff, today)) {
    const model::Report& merged = *suite.report;
    add_resource(subjects, subject(merged), merged.target_sha256);
    for (const auto& [name, pin] : merged.pins) {
      add_resource(name == "harness" ? configuration : subjects, subject(merged) + "/" + name,
                   pin.sha256);
    }
    for (const Finding& finding : suite.findings) {
      const Outcome list =
          finding.outcome == Outcome::undecided ? Outcome::failed : finding.outcome;
      tests[list].push_back(subject(merged) + "/" + finding.id);
    }
    if (merged.kvm == model::Kvm::emulated) {
      tests[Outcome::accepted].push_back(subject(merged) + "/run.emulated-kvm");
    }
  }
  const char* passed = tests[Outcome::accepted].empty() ? "PASSED" : "WARNED";
  // The predicate has no list for skipped tests, so n-a rows are in none.
  return dump(
      {{"_type", "https://in-toto.io/Statement/v1"},
       {"subject", subjects},
       {"predicateType", "https://in-toto.io/attestation/test-result/v0.1"},
       {"predicate",
        {{"result", gate::exit_code(signoff, today) == model::Exit::pass ? passed : "FAILED"},
         {"configuration", configuration},
         {"passedTests", texts(tests[Outcome::passed])},
         {"warnedTests", texts(tests[Outcome::accepted])},
         {"failedTests", texts(tests[Outcome::failed])}}}});
}

}  // namespace esc::report
