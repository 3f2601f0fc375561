// A change to a sandbox that may close rows. Only a run says whether it does.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "harness/model/exposure.h"
#include "harness/sys/files.h"
#include "harness/sys/text.h"

namespace esc::advice {

struct File {
  std::string content;
  Path replaces;  // where the lab shows it, over any file there; empty if the launch names it
  bool operator==(const File&) const = default;
};

// A target's launch and files, with some changes made.
struct Variant {
  Strings launch;
  std::map<Path, File> files;
  bool operator==(const Variant&) const = default;
};

// What the runs so far have shown of a variant.
struct Measured {
  std::set<std::string> open;
  model::ExposurePart calls;  // those that pass its filters

  // Whether one of these space-separated globs matches an open row.
  bool has_open(std::string_view globs) const;
};

struct Change {
  std::string words;  // in the launcher's own; empty if there is nothing to change
  std::string may_break;
  Variant variant;
};

struct Candidate {
  std::string rows;  // globs; it is tried only while one of them is open
  std::function<Result<Change>(const Variant&, const Measured&)> make;
};

bool matches_any(std::string_view globs, std::string_view text);

}  // namespace esc::advice
