// What the tables for a terminal share.
#pragma once

#include "harness/report/screen.h"
#include "harness/report/wording.h"

namespace esc::report {

inline constexpr std::size_t kVerdictColumn = 2;
inline constexpr std::size_t kIdColumn = 11;
inline constexpr std::size_t kGistColumn = 44;

Ink ink_of(gate::Standing standing);
void put_conclusion(Screen& screen, const Conclusion& conclusion);
void put_remarks(Screen& screen, const Strings& warnings, const Strings& problems);
// The last two lines of a report: its counts and its conclusion.
void put_result(Screen& screen, const model::Report& report, model::Date today);

}  // namespace esc::report
