// Tries candidates in turn, each on top of those that were kept, and then all of them together.
#pragma once

#include "harness/advice/candidate.h"
#include "harness/model/report.h"

namespace esc::advice {

struct Kept {
  Change change;
  Strings closed;        // open before it, and blocked with it
  Strings inapplicable;  // open before it, and n-a with it
};

struct Rejected {
  std::string words;
  std::string reason;
};

struct Advice {
  model::Report before;
  model::Report after;  // a whole run of `variant`
  Variant variant;
  std::vector<Kept> kept;  // those that close the most come first
  std::vector<Rejected> rejected;
  Strings closed_together;  // rows that only the last run showed closed
  Strings worse;            // open or undecided after, and not so before
  std::size_t runs = 0;

  // Whether both whole runs went well, and the changes made no row worse.
  bool sound() const { return before.problems.empty() && after.problems.empty() && worse.empty(); }
};

struct Search {
  Variant start;
  std::vector<Candidate> candidates;
  std::string slow_rows;  // globs; these are tried only with a candidate that names them
  // Runs a variant on these rows, or on all if there are none. `what` says what is being tried.
  std::function<Result<model::Report>(const Variant&, const Strings& rows, std::string_view what)>
      measure;
};

// An error is that of measuring `start`.
Result<Advice> search(const Search& task);

}  // namespace esc::advice
