// The keys of lock files that are read line by line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace esc::pins {

struct Entry {
  std::string key;  // with its section: "upstream.commit"
  std::string value;
  std::size_t line = 0;
  bool whole = true;  // the value ends in its line
};
using Entries = std::vector<Entry>;

// `go`, `toolchain`, and each required module by its path, with any replacement.
Entries go_entries(std::string_view text);
// Variables, with what `+=` adds. References to others are left as they are.
Entries make_entries(std::string_view text);
// ARG and ENV by name, and each image as `FROM` or `FROM.STAGE`.
Entries docker_entries(std::string_view text);

}  // namespace esc::pins
