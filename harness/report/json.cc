#include "harness/report/json.h"

#include <cmath>

#include "harness/gate/gate.h"
#include "harness/report/json_tree.h"
#include "harness/report/read.h"
#include "harness/report/seal.h"
#include "harness/report/wording.h"

namespace esc::report {
namespace {

Json text_or_null(std::string_view value) { return value.empty() ? Json() : text(value); }

template <typename Enum>
Json name_or_null(std::optional<Enum> value) {
  return value ? Json(sys::name_of(*value)) : Json();
}

Json pin_json(const std::optional<model::Pin>& pin) {
  if (!pin) return {};
  return {{"version", text(pin->version)}, {"sha256", text(pin->sha256)}};
}

Json pins_json(const model::Pins& pins) {
  Json object = Json::object();
  for (const auto& [name, pin] : pins) object[sys::printable(name)] = pin_json(pin);
  return object;
}

Json acceptance_json(const model::Acceptance& accepted) {
  Json object{{"id", text(accepted.id)},
              {"owner", text(accepted.owner)},
              {"reason", text(accepted.reason)},
              {"expires", text(accepted.expires)}};
  if (!accepted.file.empty()) object["file"] = text(accepted.file);
  return object;
}

Json row_json(const model::Row& row) {
  Json object;
  object["id"] = text(row.id);
  object["class"] = text(model::class_of(row.id));
  object["kind"] = sys::name_of(row.kind);
  object["severity"] = sys::name_of(row.severity);
  object["verdict"] = sys::name_of(row.verdict);
  object["deferred"] = row.deferred;
  object["evidence"] = name_or_null(row.evidence);
  object["attempt"] = text(row.attempt);
  object["refusal"] = text(row.refusal);
  object["control"] = text(row.control);
  object["witness"] = text(row.witness);
  object["record"] = row.record ? text(*row.record) : Json();
  object["reason"] = text(row.reason);
  object["fix"] = text(row.fix);
  object["unproven"] = text(row.unproven);
  if (!row.source.empty()) object["source"] = text(row.source);
  if (!row.disagreement.empty()) object["disagreement"] = text(row.disagreement);
  if (row.accepted) object["accepted"] = acceptance_json(*row.accepted);
  return object;
}

// A part that was not measured has no list, which a reader could take for an empty one.
Json exposure_json(const model::Exposure& exposure) {
  Json object = Json::object();
  for (const auto& [name, part] : exposure) {
    object[sys::printable(name)] =
        part.unmeasured.empty() ? Json{{"items", texts({part.items.begin(), part.items.end()})}}
                                : Json{{"unmeasured", text(part.unmeasured)}};
  }
  return object;
}

Json acceptance_file_json(const model::AcceptanceFile& file) {
  Json entries = Json::array();
  for (const model::Acceptance& entry : file.accept) entries.push_back(acceptance_json(entry));
  return {{"file", text(file.file)},
          {"sha256", text(file.sha256)},
          {"target", text_or_null(file.target)},
          {"accept", std::move(entries)}};
}

// All but the rows and the exposure.
void add_heading(Json& object, const model::Report& report) {
  object["target"] = text(report.target);
  object["release"] = text_or_null(report.release);
  object["created"] = text(report.created);
  object["seconds"] = std::round(report.seconds * 1000) / 1000;
  object["arch"] = sys::name_of(report.arch);
  object["tier"] = sys::name_of(report.tier);
  object["release_tier"] = sys::name_of(report.release_tier);
  object["lab"] = {{"kind", name_or_null(report.lab)}, {"kvm", name_or_null(report.kvm)}};
  object["only"] = texts(report.only);
  object["shard"] = text_or_null(report.shard);
  object["target_file"] = text_or_null(report.target_file);
  // Verbatim, since a target is rebuilt from it. The user wrote it, and it was valid UTF-8.
  if (!report.launch.empty()) object["launch"] = report.launch;
  object["command"] = texts(report.command);
  object["target_sha256"] = text(report.target_sha256);
  object["catalogue_sha256"] = text(report.catalogue_sha256);
  object["pins"] = pins_json(report.pins);
  Json& claims = object["claims"] = Json::object();
  for (const auto& [key, claim] : report.claims)
    claims[sys::printable(key)] = {{"value", text(claim.value)},
                                   {"check", text_or_null(claim.check)}};
  object["grants"] = texts(report.grants);
  if (!report.checks.empty()) object["checks"] = texts(report.checks);
  object["problems"] = texts(report.problems);
  object["warnings"] = texts(report.warnings);
}

void add_rows(Json& object, const std::vector<model::Row>& rows) {
  for (const auto& [name, count] : summary_counts(rows))
    object["summary"][std::string(name)] = count;
  Json& list = object["rows"] = Json::array();
  for (const model::Row& row : rows) list.push_back(row_json(row));
}

Json envelope(model::Exit exit) { return {{"format", kFormat}, {"result", result_name(exit)}}; }

}  // namespace

std::string json(const model::Report& report, model::Date today) {
  Json object = envelope(gate::exit_code(report, today));
  object[std::string(kSealKey)] = blank_seal();
  add_heading(object, report);
  add_rows(object, report.rows);
  object["exposure"] = exposure_json(report.exposure);
  return seal(dump(object));
}

std::string json(const gate::Diff& diff, model::Date) {
  Json object = envelope(gate::exit_code(diff));
  add_heading(object["old"], diff.before);
  add_heading(object["new"], diff.after);
  object["problems"] = texts(problems_of(diff));
  object["warnings"] = texts(diff.warnings);
  object["regressions"] = diff.count(gate::Change::regression);
  object["unchanged"] = diff.unchanged;
  object["pins"] = Json::array();
  for (const gate::PinMove& move : diff.moves) {
    object["pins"].push_back(
        {{"name", text(move.name)}, {"old", pin_json(move.before)}, {"new", pin_json(move.after)}});
  }
  object["changes"] = Json::array();
  for (const gate::Flip& flip : diff.flips) {
    object["changes"].push_back({{"id", text(flip.latest().id)},
                                 {"change", sys::name_of(flip.change)},
                                 {"old", flip.before ? row_json(*flip.before) : Json()},
                                 {"new", flip.after ? row_json(*flip.after) : Json()}});
  }
  object["shifts"] = Json::array();
  for (const gate::Shift& shift : diff.shifts) {
    object["shifts"].push_back({{"subject", text(shift.subject)},
                                {"change", sys::name_of(shift.change)},
                                {"direction", sys::name_of(shift.direction)},
                                {"items", texts(shift.items)}});
  }
  return dump(object);
}

std::string json(const gate::Signoff& signoff, model::Date today) {
  Json object = envelope(gate::exit_code(signoff, today));
  object[std::string(kSealKey)] = blank_seal();
  object["release"] = text(signoff.release);
  object["created"] = text(signoff.created);
  object["catalogue_sha256"] = text(signoff.catalogue_sha256);
  object["allow_emulated"] = signoff.allow_emulated;
  object["max_age_days"] = signoff.max_age_days;
  object["signer"] = text_or_null(signoff.signer);
  object["files"] = signoff.files;
  object["acceptance_files"] = Json::array();
  for (const model::AcceptanceFile& file : signoff.acceptance_files)
    object["acceptance_files"].push_back(acceptance_file_json(file));
  object["next"] = texts(signoff.next);
  Json& targets = object["targets"] = Json::array();
  for (const gate::Column& column : signoff.targets) {
    Json& target = targets.emplace_back();
    add_heading(target, column.merged);
    target["conflicts"] = texts(column.conflicts);
    for (const gate::Source& source : column.sources) {
      target["reports"].push_back({{"file", text(source.file)},
                                   {"sha256", text(source.sha256)},
                                   {"setting", text(source.setting)},
                                   {"created", text(source.created)}});
    }
    add_rows(target, column.merged.rows);
    target["exposure"] = exposure_json(column.merged.exposure);
  }
  return seal(dump(object));
}

std::string json(const gate::Verification& verification) {
  Json object = envelope(gate::exit_code(verification.checks));
  object["signer"] = text_or_null(verification.signer);
  for (const gate::Check& check : verification.checks) {
    object["checks"].push_back({{"subject", text(check.subject)},
                                {"state", sys::name_of(check.state)},
                                {"detail", text(check.detail)}});
  }
  return dump(object);
}

std::string json(const model::Acceptance& acceptance) {
  Strings members;
  const Json object = acceptance_json(acceptance);
  for (const auto& [key, value] : object.items()) {
    members.push_back(std::format("\"{}\": {}", key, value.dump()));
  }
  return "{" + sys::join(members, ", ") + "}";
}

std::string acceptances_json(const std::string& target) {
  return dump({{"target", text(target)}, {"accept", Json::array()}});
}

std::string target_json(const std::string& name, const Strings& launch) {
  return dump({{"name", text(name)}, {"launch", launch}});
}

}  // namespace esc::report
