#include "harness/cli/dispatch.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "harness/cli/output.h"

namespace esc::cli {
namespace {

using model::Exit;

void declare(CLI::App& app, const Option& option) {
  const std::string name(option.name);
  const std::string help(option.help);
  if (name.starts_with("-") && option.value.empty()) {
    app.add_flag(name)->description(help);
    return;
  }
  CLI::Option* added = app.add_option(name)->description(help)->required(option.required);
  added->type_name(std::string(option.value));
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
  if (!option.repeats) return;
  added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (!name.starts_with("-")) added->expected(1, -1)->allow_extra_args();
}

Exit complain(std::string_view message) {
  std::string_view lead = "escapement: ";
  for (const std::string& line : sys::split(message, "\n")) {
    sys::print_error("{}{}\n", std::exchange(lead, "  "), sys::printable(line));
  }
  return Exit::bad_input;
}

}  // namespace

Exit dispatch(Strings words) {
  const std::vector<Command> table = commands();
  CLI::App app("Shows that a sandbox blocks what its maintainers say it blocks.", "escapement");
  app.set_version_flag("--version", "escapement " ESCAPEMENT_VERSION);
  app.require_subcommand(1);
  Strings names;
  for (const Command& command : table) {
    CLI::App* sub =
        app.add_subcommand(names.emplace_back(command.name), std::string(command.summary));
    for (const Option& option : command.options) declare(*sub, option);
    if (command.takes_launcher) sub->footer("Instead of a target file: -- LAUNCHER ARG...");
  }
  if (words.empty()) {
    sys::print_error("{}", app.help());
    return Exit::bad_input;
  }
  const auto command = std::ranges::find(table, words.front(), &Command::name);
  if (command == table.end() && !words.front().starts_with("-")) {
    return complain("unknown command \"" + words.front() + "\"" +
                    sys::suggestion(words.front(), names));
  }

  Arguments arguments;
  const auto dashes = std::ranges::find(words, "--");
  if (command != table.end() && command->takes_launcher && dashes != words.end()) {
    arguments.given["--"] = Strings(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  if (command != table.end()) {
    if (const Status cleared = clear_output(command->outputs, words); !cleared)
      return complain(cleared.error().message);
  }
  try {
    std::ranges::reverse(words);  // CLI11 takes them from the back
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? static_cast<Exit>(app.exit(error))
                                      : complain(std::string(error.what()) + "\nSee --help.");
  }
  if (command == table.end()) return complain("name a command first\nSee --help.");
  for (const Option& option : command->options) {
    const std::string name(option.name);
    const CLI::Option* parsed = app.get_subcommands().front()->get_option(name);
    if (parsed->count() != 0) arguments.given[name] = parsed->results();
  }
  const Result<Exit> exit = command->run(arguments);
  return exit ? *exit : complain(exit.error().message);
}

}  // namespace esc::cli
