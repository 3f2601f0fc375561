#include "harness/report/table_parts.h"

namespace esc::report {

using gate::Standing;

Ink ink_of(Standing standing) {
  if (gate::fails(standing)) return Ink::red;
  if (gate::is_incomplete(standing)) return Ink::magenta;
  if (standing == Standing::accepted) return Ink::yellow;
  return standing == Standing::blocked ? Ink::green : Ink::dim;
}

void put_conclusion(Screen& screen, const Conclusion& conclusion) {
  const Ink bad = conclusion.exit == model::Exit::fail ? Ink::red : Ink::magenta;
  const Ink good = conclusion.qualified ? Ink::yellow : Ink::green;
  screen.at(0, sys::printable(conclusion.text), conclusion.exit == model::Exit::pass ? good : bad);
}

void put_remarks(Screen& screen, const Strings& warnings, const Strings& problems) {
  for (const std::string& text : warnings) screen.at(0, "warning", Ink::yellow).at(kIdColumn, text);
  for (const std::string& text : problems) screen.at(0, "problem", Ink::red).at(kIdColumn, text);
}

void put_result(Screen& screen, const model::Report& report, model::Date today) {
  screen.gap().at(0, report.target + ": " + summary(report.rows), Ink::bold);
  put_conclusion(screen, conclusion(report, today));
}

}  // namespace esc::report
