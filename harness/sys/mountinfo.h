// A mount table, as proc(5) prints it. Header-only, so that the static probe can use it too.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace esc::sys {

struct MountEntry {
  std::string point;
  std::string type;
  bool writable = false;
  std::string device;  // MAJOR:MINOR, the same for every mount of one filesystem
  std::string root;    // the part of that filesystem which the mount shows
};

// The kernel writes a space, a tab, a newline and a backslash as \ and three octal digits.
inline std::vector<std::string> mountinfo_fields(std::string_view line) {
  std::vector<std::string> fields(1);
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') {
      fields.emplace_back();
    } else if (line[at] == '\\' && at + 3 < line.size()) {
      int code = 0;
      for (int digit = 0; digit < 3; ++digit) code = code * 8 + line[++at] - '0';
      fields.back() += static_cast<char>(code);
    } else {
      fields.back() += line[at];
    }
  }
  return fields;
}

// A tab ends a line too, so that a table can travel as one line.
inline std::vector<MountEntry> parse_mountinfo(std::string_view text) {
  std::vector<MountEntry> entries;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find_first_of("\n\t", at), text.size());
    const std::vector<std::string> fields = mountinfo_fields(text.substr(at, end - at));
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 2) continue;
    entries.push_back({fields[4], dash[1], fields[5].starts_with("rw"), fields[2], fields[3]});
  }
  return entries;
}

}  // namespace esc::sys
