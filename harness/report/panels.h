// The small tables that the Markdown and HTML pages set around the rows. All of it is plain text.
#pragma once

#include "harness/gate/diff.h"
#include "harness/gate/signoff.h"

namespace esc::report {

struct Panel {
  std::string_view kind;  // for the style sheet
  std::string title;
  std::string note;  // a sentence above the table, or in place of an empty one
  Strings head;
  std::vector<Strings> lines;
};

// What was tested and when, what its target claims and grants, what was accepted, and what was not
// tested.
std::vector<Panel> front_panels(const model::Report& report, model::Date today);
std::vector<Panel> front_panels(const gate::Signoff& signoff, model::Date today);
// The shifts.
std::vector<Panel> front_panels(const gate::Diff& diff);

// None if the report has no exposure. `of` names the target, where a page has several.
std::vector<Panel> exposure_panels(const model::Report& report, const std::string& of);

}  // namespace esc::report
