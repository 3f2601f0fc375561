// The man page and the shell completions, from the same table that parses the command line.
#pragma once

#include "harness/cli/command.h"

namespace esc::packaging {

using Commands = std::vector<cli::Command>;

std::string man_page(const Commands& commands);
std::string bash_completion(const Commands& commands);
std::string zsh_completion(const Commands& commands);
std::string fish_completion(const Commands& commands);

inline bool is_positional(const cli::Option& option) { return !option.name.starts_with("-"); }

// Puts a backslash before each of the `special` characters.
inline std::string backslashed(std::string_view text, std::string_view special) {
  std::string out;
  for (const char c : text) {
    if (special.find(c) != special.npos) out += '\\';
    out += c;
  }
  return out;
}

}  // namespace esc::packaging
