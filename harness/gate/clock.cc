#include "harness/gate/clock.h"

#include <format>

namespace esc::gate {

namespace chrono = std::chrono;

model::Date today() { return chrono::floor<chrono::days>(chrono::system_clock::now()); }

std::string timestamp() {
  const auto now = chrono::floor<chrono::seconds>(chrono::system_clock::now());
  const model::Date date = chrono::floor<chrono::days>(now);
  const chrono::hh_mm_ss time(now - date);
  return std::format("{}T{:02}:{:02}:{:02}Z", format_date(date), time.hours().count(),
                     time.minutes().count(), time.seconds().count());
}

std::string format_date(model::Date date) {
  const chrono::year_month_day parts(date);
  return std::format("{:04}-{:02}-{:02}", int(parts.year()), unsigned(parts.month()),
                     unsigned(parts.day()));
}

}  // namespace esc::gate
