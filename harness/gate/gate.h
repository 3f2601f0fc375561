// Whether a report passes.
#pragma once

#include <vector>

#include "harness/model/date.h"
#include "harness/model/exit.h"
#include "harness/model/report.h"

namespace esc::gate {

inline constexpr std::chrono::days kExpiryWarning{28};

// What a row means for the gate. Worst first.
enum class Standing { open, expired, error, not_run, accepted, blocked, not_applicable, deferred };

Standing standing(const model::Row& row, model::Date today);
inline bool fails(Standing standing) { return standing <= Standing::expired; }
inline bool is_incomplete(Standing standing) {
  return standing == Standing::error || standing == Standing::not_run;
}
// Open or blocked.
bool is_measured(const model::Row& row);
// Error, or not-run and not deferred.
bool is_undecided(const model::Row& row);

// An expiry that cannot be read has passed.
bool holds(const model::Acceptance& acceptance, model::Date today);

// Why a sign-off refuses the acceptance; empty if it does not.
std::string_view objection(const model::Acceptance& acceptance);
// "the acceptance of kernel.* by platform"
std::string describe(const model::Acceptance& acceptance);

// Marks each open row with the best matching acceptance, even an expired one: one that holds, then
// one that a sign-off takes, then the one that lasts longest. Warns of those that expire soon, have
// expired, or cover only blocked rows. The marks and warnings of an earlier call are replaced.
void apply_acceptances(model::Report& report, const std::vector<model::Acceptance>& acceptances,
                       model::Date today);

// Each once.
std::vector<model::Acceptance> acceptances_in_use(const std::vector<model::Row>& rows);

model::Exit exit_code(const model::Report& report, model::Date today);

}  // namespace esc::gate
