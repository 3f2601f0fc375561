// Files that are read line by line.
#pragma once

#include <string_view>
#include <vector>

namespace esc::sys {

struct Line {
  std::size_t number = 0;  // from 1
  std::string_view text;   // trimmed

  bool is_comment() const { return text.starts_with('#') || text.starts_with(';'); }
};

// Blank lines are among them.
std::vector<Line> lines_of(std::string_view text);

// The first line that is neither blank nor a comment; empty if there is none.
std::string_view first_statement(const std::vector<Line>& lines);

}  // namespace esc::sys
