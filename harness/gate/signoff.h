// The reports of a release, merged into a column for each target and architecture.
#pragma once

#include <vector>

#include "harness/model/date.h"
#include "harness/model/exit.h"
#include "harness/model/report_acceptances.h"

namespace esc::gate {

inline constexpr unsigned kDefaultMaxAge = 30;

// A report that went into a column.
struct Source {
  std::string file;
  std::string sha256;
  std::string setting;
  std::string created;
  bool operator==(const Source&) const = default;
};

struct Column {
  // A row for every vector. Its `problems` say what evidence is missing. Each lab has a kernel of
  // its own, so the `kernel` pin appears as `kernel@ns` and `kernel@vm`.
  model::Report merged;
  Strings conflicts;  // what is wrong with the reports or acceptances; any fails the sign-off
  std::vector<Source> sources;
  bool operator==(const Column&) const = default;
};

struct Signoff {
  std::string release;
  std::string created;
  std::string catalogue_sha256;
  bool allow_emulated = false;
  unsigned max_age_days = kDefaultMaxAge;  // of a report, on the day of `created`
  std::vector<model::AcceptanceFile> acceptance_files;
  std::vector<Column> targets;
  std::string signer;  // the key's fingerprint and comment; empty if it is unsigned
  Strings next;        // for a refusal, the commands that would supply what is missing
  std::map<std::string, std::string> files;  // by name, the digests of those written beside it
  bool operator==(const Signoff&) const = default;
};

struct Submission {
  std::string file;
  std::string sha256;
  model::Report report;
  std::string damage;  // what shows that the file is not as a run wrote it; empty if nothing does
};

// Fills in the `targets` of `signoff`. `ids` are the catalogue's.
Signoff sign_off(Signoff signoff, const std::vector<Submission>& submissions, const Strings& ids);

model::Exit exit_code(const Column& column, model::Date today);
model::Exit exit_code(const Signoff& signoff, model::Date today);

}  // namespace esc::gate
