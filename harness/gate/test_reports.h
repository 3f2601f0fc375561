// Reports for tests.
#pragma once

#include "harness/model/date.h"
#include "harness/model/report.h"

namespace esc::gate::samples {

inline const model::Date kToday = *model::parse_date("2030-01-15");

inline model::Row row(const std::string& id, model::Verdict verdict) {
  model::Row made{.id = id, .verdict = verdict, .attempt = "try " + id, .fix = "Close it."};
  if (verdict == model::Verdict::open || verdict == model::Verdict::blocked) {
    made.evidence = model::Evidence::observed;
    made.refusal = verdict == model::Verdict::blocked ? "EPERM" : "";
    made.control = "worked unconfined";
    made.witness = "the canary";
  } else {
    made.reason = "a stated reason";
  }
  return made;
}

inline model::Row blocked(const std::string& id) { return row(id, model::Verdict::blocked); }

inline model::Row deferred(const std::string& id) {
  model::Row made = row(id, model::Verdict::not_run);
  made.deferred = true;
  return made;
}

inline model::Row accepted(const std::string& id, const std::string& expires) {
  model::Row made = row(id, model::Verdict::open);
  made.accepted = {id, "platform", "no filter yet", expires};
  return made;
}

inline model::Report report_of(std::vector<model::Row> rows) {
  return {.target = "box",
          .target_file = "box/target.json",
          .target_sha256 = "7a",
          .catalogue_sha256 = "ca",
          .created = "2030-01-15T10:00:00Z",
          .seconds = 0.25,
          .lab = model::LabKind::ns,
          .pins = {{"kernel", {"6.1", ""}}, {"launcher", {"0.8.0", "1a"}}},
          .rows = std::move(rows)};
}

}  // namespace esc::gate::samples
