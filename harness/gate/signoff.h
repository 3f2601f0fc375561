// The reports of a release, merged into a column per target.
#pragma once

#include <vector>

#include "harness/model/date.h"
#include "harness/model/exit.h"
#include "harness/model/report.h"

namespace esc::gate {

// A report that went into a column.
struct Source {
  std::string file;
  std::string sha256;
  std::string setting;
  bool operator==(const Source&) const = default;
};

struct Column {
  // A row for every vector. Its `problems` say what evidence is missing. Each lab has a kernel of
  // its own, so the `kernel` pin appears as `kernel@ns` and `kernel@vm`.
  model::Report merged;
  Strings conflicts;  // why the reports are not of one release; any fails the sign-off
  std::vector<Source> sources;
  bool operator==(const Column&) const = default;
};

struct Signoff {
  std::string release;
  std::string created;
  std::string catalogue_sha256;
  bool allow_emulated = false;
  std::vector<Column> targets;
  bool operator==(const Signoff&) const = default;
};

struct Submission {
  std::string file;
  std::string sha256;
  model::Report report;
};

// Fills in the `targets` of `signoff`. `ids` are the catalogue's.
Signoff sign_off(Signoff signoff, const std::vector<Submission>& submissions, const Strings& ids);

model::Exit exit_code(const Column& column, model::Date today);
model::Exit exit_code(const Signoff& signoff, model::Date today);

}  // namespace esc::gate
