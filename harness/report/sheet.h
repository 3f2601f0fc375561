// A report, a comparison or a sign-off as one grid of vectors by targets, which the pages lay out.
// A sheet points into what it was made from.
#pragma once

#include "harness/report/panels.h"
#include "harness/report/wording.h"

namespace esc::report {

struct SheetColumn {
  std::string name;
  std::string setting;
  const model::Report* report = nullptr;
};

struct SheetLine {
  std::string id;
  std::vector<const model::Row*> cells;  // by column; null where it has no such row
  const model::Row* worst = nullptr;
  std::string change;    // in a comparison: "regression: blocked -> open"
  bool notable = false;  // the reader should look at it first
};

struct SheetClass {
  std::string name;
  std::vector<SheetLine> lines;  // worst first

  std::vector<model::Row> rows_of(std::size_t column) const;
};

struct Sheet {
  std::string title;
  std::string created;
  Conclusion conclusion;
  Strings problems;
  Strings warnings;
  std::vector<gate::PinMove> moves;
  std::vector<SheetColumn> columns;
  std::vector<SheetClass> classes;
  bool comparison = false;
  std::vector<Panel> front;  // what a reader must see before the rows
  std::vector<Panel> back;   // for look-up

  Strings pin_names() const;
};

Sheet sheet(const model::Report& report, model::Date today);
Sheet sheet(const gate::Diff& diff, model::Date today);
Sheet sheet(const gate::Signoff& signoff, model::Date today);

// The version and whole digest of the pin as a column has it; empty if it has none.
std::string pin_phrase(const SheetColumn& column, const std::string& name);

}  // namespace esc::report
