#include "harness/report/screen.h"

#include <unistd.h>
#include <format>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>

#include "harness/report/wording.h"

namespace esc::report {
namespace {

constexpr std::array<std::string_view, 7> kInkCodes{"", "1", "2", "1;31", "32", "33", "1;35"};
// Text never starts so far right that it has no room.
constexpr std::size_t kLastColumn = kScreenWidth - 12;

constexpr std::size_t kMargin = 4;

// By a UTF-8 byte: characters from U+3000 up are taken to be wide, as most of them are.
std::size_t width_of(unsigned char byte) {
  if (byte >= 0xe3) return 2;
  return byte >= 0x80 && byte < 0xc0 ? 0 : 1;
}

// GitHub's runner takes "##[" for a command wherever in a line it stands.
std::string without_commands(std::string text) {
  for (std::size_t at = 0; (at = text.find("##[", at)) != text.npos;) text.insert(at + 2, "\\");
  return text;
}

// The bytes of the longest start of `line` that fits, ending at a space where there is one.
std::size_t fitting(std::string_view line, std::size_t room) {
  std::size_t end = 0;
  for (std::size_t used = 0; end < line.size() && (used += width_of(line[end])) <= room;) ++end;
  if (end == line.size()) return end;
  const std::size_t space = line.rfind(' ', end);
  return space == line.npos || space == 0 ? end : space;
}

}  // namespace

bool wants_colour(int fd) {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return ::isatty(fd) == 1 && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  for (const char byte : text) width += width_of(byte);
  return width;
}

Screen& Screen::at(std::size_t column, std::string_view text, Ink ink) {
  column = std::min(column, kLastColumn);
  bool begun = false;
  for (const std::string& whole : sys::split(without_commands(printable_lines(text)), "\n")) {
    for (std::string_view line = whole; !line.empty();) {
      // GitHub's runner takes a line that begins with "::" for a command too.
      const std::string guard = sys::trim(line).starts_with("::") ? "\\" : "";
      const std::size_t end = fitting(line, kScreenWidth - column - guard.size());
      if (std::exchange(begun, true)) end_line();
      put(column, guard + std::string(line.substr(0, end)), ink);
      line = sys::trim(line.substr(end));
      column = std::max(column, kMargin);
    }
  }
  return *this;
}

Screen& Screen::then(std::string_view text, Ink ink) { return at(column_ + 2, text, ink); }

Screen& Screen::whole_line(std::string_view text) {
  put(0, without_commands(sys::printable(text)), Ink::plain);
  end_line();
  return *this;
}

Screen& Screen::gap() {
  end_line();
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
  return *this;
}

std::string Screen::finish() {
  end_line();
  return std::move(text_);
}

void Screen::end_line() {
  if (column_ != 0) text_ += '\n';
  column_ = 0;
}

void Screen::put(std::size_t column, std::string_view piece, Ink ink) {
  if (column_ >= column) end_line();
  text_.append(column - column_, ' ');
  if (colour_ && ink != Ink::plain) {
    text_ += std::format("\x1b[{}m{}\x1b[0m", kInkCodes.at(static_cast<std::size_t>(ink)), piece);
  } else {
    text_ += piece;
  }
  column_ = column + display_width(piece);
}

}  // namespace esc::report
