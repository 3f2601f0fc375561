#include "harness/model/date.h"

#include "harness/sys/text.h"

namespace esc::model {

std::optional<Date> parse_date(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const auto year = sys::parse_number<unsigned short>(text.substr(0, 4));
  const auto month = sys::parse_number<unsigned>(text.substr(5, 2));
  const auto day = sys::parse_number<unsigned>(text.substr(8, 2));
  if (!year || !month || !day) return std::nullopt;
  const auto date = std::chrono::year(*year) / std::chrono::month(*month) / std::chrono::day(*day);
  if (!date.ok()) return std::nullopt;
  return date;
}

}  // namespace esc::model
