#include "harness/report/read.h"

#include <set>

#include "harness/model/date.h"
#include "harness/report/seal.h"
#include "harness/report/wording.h"
#include "harness/sys/digest.h"
#include "harness/sys/document.h"

namespace esc::report {
namespace {

using sys::Node;

template <typename Enum>
std::optional<Enum> optional_choice(const Node& node) {
  return node ? std::optional(node.choice<Enum>()) : std::nullopt;
}

void check_format(const Node& root, std::string_view what, std::string_view key) {
  if (root.type() != sys::JsonType::object || !root["format"]) {
    root.reject(std::format("this is not {} of escapement: it has no \"format\"", what));
  }
  const std::uint64_t format = root["format"].natural();
  if (format > kFormat) {
    root["format"].reject(
        std::format("format {} is newer than this escapement reads ({}); use a later release",
                    format, kFormat));
  }
  if (format == 0) root["format"].reject("there is no format 0");
  if (!root[key]) root.reject(std::format("this is not {}: it has no \"{}\"", what, key));
}

model::Acceptance read_acceptance(const Node& node) {
  model::Acceptance accepted{node["id"].text(), node.required("owner").text(),
                             node.required("reason").text(), node.required("expires").text(),
                             node["file"].text()};
  if (accepted.expires != "never" && !model::parse_date(accepted.expires)) {
    node["expires"].reject(R"(expected YYYY-MM-DD or "never")");
  }
  return accepted;
}

model::Row read_row(const Node& node) {
  if (!node) node.reject("expected an object, found null");
  model::Row row{.id = node.required("id").text(),
                 .kind = node["kind"].choice<model::Kind>(),
                 .severity = node["severity"].choice(model::Severity::high),
                 .verdict = node.required("verdict").choice(model::Verdict::error),
                 .evidence = optional_choice<model::Evidence>(node["evidence"]),
                 .attempt = node["attempt"].text(),
                 .refusal = node["refusal"].text(),
                 .control = node["control"].text(),
                 .witness = node["witness"].text(),
                 .reason = node["reason"].text(),
                 .fix = node["fix"].text(),
                 .unproven = node["unproven"].text(),
                 .source = node["source"].text(),
                 .disagreement = node["disagreement"].text()};
  row.deferred = node["deferred"].boolean() && row.verdict == model::Verdict::not_run;
  if (const Node record = node["record"]) row.record = record.text();
  if (const Node accepted = node["accepted"]; accepted && row.verdict == model::Verdict::open) {
    row.accepted = read_acceptance(accepted);
  }
  return row;
}

model::Report read_report(const Node& root) {
  model::Report report{.target = root.required("target").text(),
                       .target_file = root["target_file"].text(),
                       .launch = root["launch"].texts(),
                       .target_sha256 = root["target_sha256"].text(),
                       .catalogue_sha256 = root["catalogue_sha256"].text(),
                       .release = root["release"].text(),
                       .created = root["created"].text(),
                       .seconds = root["seconds"].real(),
                       .arch = root["arch"].choice(wire::Arch::x86_64),
                       .tier = root["tier"].choice<model::Tier>(),
                       .release_tier = root["release_tier"].choice<model::Tier>(),
                       .lab = optional_choice<model::LabKind>(root["lab"]["kind"]),
                       .kvm = optional_choice<model::Kvm>(root["lab"]["kvm"]),
                       .only = root["only"].texts(),
                       .shard = root["shard"].text(),
                       .grants = root["grants"].texts(),
                       .checks = root["checks"].texts(),
                       .problems = root["problems"].texts(),
                       .warnings = root["warnings"].texts(),
                       .command = root["command"].texts()};
  for (const Node& claim : root["claims"].members())
    report.claims[claim.key()] = {claim["value"].text(), claim["check"].text()};
  if (!report.shard.empty() && !model::parse_shard(report.shard)) {
    root["shard"].reject("expected I/N, with I from 1 to N");
  }
  for (const Node& pin : root["pins"].members()) {
    report.pins[pin.key()] = {pin["version"].text(), pin["sha256"].text()};
  }
  for (const Node& part : root["exposure"].members()) {
    const Strings items = part["items"].texts();
    const std::string unmeasured = part["unmeasured"].text();
    if (bool(part["items"]) == !unmeasured.empty()) part.reject(R"(needs "items" or "unmeasured")");
    report.exposure[part.key()] = {{items.begin(), items.end()}, unmeasured};
  }
  std::set<std::string> ids;
  for (const Node& node : root.required("rows").items()) {
    const model::Row& row = report.rows.emplace_back(read_row(node));
    if (!ids.insert(row.id).second) node.reject("the row \"" + row.id + "\" appears twice");
  }
  return report;
}

gate::Source read_source(const Node& node) {
  return {node["file"].text(), node["sha256"].text(), node["setting"].text(),
          node["created"].text()};
}

model::AcceptanceFile read_acceptance_file(const Node& node) {
  model::AcceptanceFile file{node["file"].text(), node["sha256"].text(), node["target"].text()};
  for (const Node& entry : node["accept"].items()) file.accept.push_back(read_acceptance(entry));
  return file;
}

std::string damage_of(const sys::Document& document, const model::Report& report) {
  const Node root = document.root();
  for (const auto& [name, count] : summary_counts(report.rows)) {
    const std::uint64_t said = root["summary"][name].natural();
    if (said != count)
      return std::format("its summary has {} {}, and its rows {}", said, name, count);
  }
  // Only a report from before claims were recorded has no seal.
  if ((root[kSealKey] || root["claims"]) && !is_sealed(document.text()))
    return std::format("its bytes do not match its {}", kSealKey);
  return "";
}

gate::Signoff read_signoff(const Node& root) {
  gate::Signoff signoff{.release = root.required("release").text(),
                        .created = root["created"].text(),
                        .catalogue_sha256 = root.required("catalogue_sha256").text(),
                        .allow_emulated = root["allow_emulated"].boolean(),
                        .max_age_days = static_cast<unsigned>(root["max_age_days"].natural()),
                        .signer = root["signer"].text(),
                        .next = root["next"].texts()};
  for (const Node& file : root["files"].members()) signoff.files[file.key()] = file.text();
  for (const Node& file : root["acceptance_files"].items())
    signoff.acceptance_files.push_back(read_acceptance_file(file));
  for (const Node& node : root["targets"].items()) {
    gate::Column& column = signoff.targets.emplace_back(
        gate::Column{.merged = read_report(node), .conflicts = node["conflicts"].texts()});
    for (const Node& source : node["reports"].items()) {
      column.sources.push_back(read_source(source));
    }
  }
  return signoff;
}

Result<model::Report> report_in(const sys::Document& document) {
  check_format(document.root(), "a report", "rows");
  model::Report report = read_report(document.root());
  ESC_TRY(document.status());
  return report;
}

}  // namespace

Result<gate::Signoff> parse_signoff(std::string text, const std::string& name) {
  ESC_LET(const sys::Document document, sys::Document::parse(std::move(text), name));
  check_format(document.root(), "a sign-off", "targets");
  gate::Signoff signoff = read_signoff(document.root());
  ESC_TRY(document.status());
  return signoff;
}

Result<model::Report> parse_report(std::string text, const std::string& name) {
  ESC_LET(const sys::Document document, sys::Document::parse(std::move(text), name));
  return report_in(document);
}

Result<gate::Submission> load_submission(const std::string& file) {
  ESC_LET(const sys::Document document, sys::Document::load(file, kMaxFileSize));
  ESC_LET(model::Report report, report_in(document));
  std::string damage = damage_of(document, report);
  ESC_TRY(document.status());
  return gate::Submission{file, sys::sha256(document.text()), std::move(report), std::move(damage)};
}

Result<model::Report> load_report(const Path& file) {
  ESC_LET(std::string text, sys::read_file(file, kMaxFileSize));
  return parse_report(std::move(text), file);
}

}  // namespace esc::report
