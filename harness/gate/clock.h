// The only place that reads the time of day. The gate's other functions take the date.
#pragma once

#include <string>

#include "harness/model/date.h"

namespace esc::gate {

// In UTC, so that machines in different zones agree on an expiry.
model::Date today();
// Now, as RFC 3339 in UTC.
std::string timestamp();
// YYYY-MM-DD
std::string format_date(model::Date date);

}  // namespace esc::gate
