// Text for a terminal of 100 columns. Whatever is put on it is made printable.
#pragma once

#include <string>
#include <string_view>

namespace esc::report {

inline constexpr std::size_t kScreenWidth = 100;

enum class Ink { plain, bold, dim, red, green, yellow, magenta };

// Whether the descriptor is a terminal that wants colour: NO_COLOR is unset and TERM is not dumb.
bool wants_colour(int fd);
// The columns that printable text takes.
std::size_t display_width(std::string_view text);

class Screen {
 public:
  explicit Screen(bool colour) : colour_(colour) {}

  // Writes from `column`, on the next line if this one has reached it. Text that is too long, or
  // has several lines, goes on beneath the same column, but never in the margin where verdicts and
  // results stand.
  Screen& at(std::size_t column, std::string_view text, Ink ink = Ink::plain);
  // Writes after what this line holds.
  Screen& then(std::string_view text, Ink ink = Ink::plain);
  // A line of its own that is never broken, for a command to copy.
  Screen& whole_line(std::string_view text);
  // Leaves one empty line.
  Screen& gap();
  std::string finish();

 private:
  void end_line();
  void put(std::size_t column, std::string_view piece, Ink ink);

  bool colour_;
  std::string text_;
  std::size_t column_ = 0;
};

}  // namespace esc::report
