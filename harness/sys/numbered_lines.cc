#include "harness/sys/numbered_lines.h"

#include <algorithm>

#include "harness/sys/text.h"

namespace esc::sys {

std::vector<Line> lines_of(std::string_view text) {
  std::vector<Line> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    lines.push_back({lines.size() + 1, trim(text.substr(0, end))});
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

std::string_view first_statement(const std::vector<Line>& lines) {
  const auto first = std::ranges::find_if(
      lines, [](const Line& line) { return !line.text.empty() && !line.is_comment(); });
  return first == lines.end() ? "" : first->text;
}

}  // namespace esc::sys
