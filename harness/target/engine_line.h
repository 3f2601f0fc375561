// The command line of a container engine's client, such as `docker run`, taken apart.
#pragma once

#include <optional>

#include "harness/sys/text.h"

namespace esc::target {

struct EngineOption {
  std::string name;                  // with its dashes
  std::optional<std::string> value;  // none for a bare switch
  bool is_switch = false;

  Strings words() const;
  // Whether one of these globs, space-separated, matches its name.
  bool is_among(std::string_view globs) const;
};

struct EngineSyntax {
  Strings verbs;         // each a list of words: "run", "container run"
  std::string switches;  // the options that take no value, space-separated
};

struct EngineLine {
  std::vector<EngineOption> globals;  // before the verb
  Strings verb;
  std::vector<EngineOption> options;
  Strings operands;  // the image, and what follows it
};

// From the words after the client's name. None if they have none of the verbs.
std::optional<EngineLine> parse_engine_line(const Strings& words, const EngineSyntax& syntax);

}  // namespace esc::target
