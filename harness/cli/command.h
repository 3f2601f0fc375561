// A subcommand, described as data. Each NAME_command.cc defines `Command NAME_command()`.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/model/exit.h"
#include "harness/sys/result.h"
#include "harness/sys/text.h"

namespace esc::cli {

struct Option {
  std::string_view name;   // "--format", or "TARGET" for a positional argument
  std::string_view value;  // "FILE"; empty for a flag or a positional argument
  std::string_view help;
  Strings choices;
  bool repeats = false;
  bool required = false;
};

// What the user gave, by the option's name. What follows "--" is under that name.
struct Arguments {
  std::map<std::string, Strings, std::less<>> given;

  bool has(std::string_view name) const { return given.contains(name); }
  Strings all(std::string_view name) const {
    return has(name) ? given.find(name)->second : Strings{};
  }
  std::string one(std::string_view name, std::string_view fallback = "") const {
    const Strings values = all(name);
    return values.empty() ? std::string(fallback) : values.back();
  }
};

struct Command {
  std::string_view name;
  std::string_view summary;
  std::vector<Option> options;
  bool takes_launcher = false;  // accepts "-- LAUNCHER ARG..."
  Strings outputs;              // the stems of the files that it writes into --out
  // An error is bad usage or input: it is printed, and the program exits 2.
  std::function<Result<model::Exit>(const Arguments&)> run;
};

std::vector<Command> commands();

// Writes the command's result to standard output.
Status print(std::string_view text);

}  // namespace esc::cli
