#include "packaging/describe.h"

namespace esc::packaging {
namespace {

std::string single_quoted(std::string_view text) { return sys::shell_quote({std::string(text)}); }

std::string zsh_spec(const cli::Option& option) {
  const std::string_view repeats = option.repeats ? "*" : "";
  const std::string action =
      option.choices.empty() ? "_files" : "(" + sys::join(option.choices, " ") + ")";
  if (is_positional(option)) return std::format("{}:{}:{}", repeats, option.name, action);
  const std::string spec =
      std::format("{}{}[{}]", repeats, option.name, backslashed(option.help, "[]\\$`"));
  return option.value.empty() ? spec : std::format("{}:{}:{}", spec, option.value, action);
}

}  // namespace

std::string bash_completion(const Commands& commands) {
  std::string names;
  std::string choices;
  std::string options;
  for (const cli::Command& command : commands) {
    names += std::format("{} ", command.name);
    std::string flags;
    for (const cli::Option& option : command.options) {
      if (is_positional(option)) continue;
      flags += std::format("{} ", option.name);
      if (option.choices.empty()) continue;
      choices += std::format("    *\\ {}\\ {}\\ *) words='{}' ;;\n", command.name, option.name,
                             sys::join(option.choices, " "));
    }
    options += std::format("    *\\ {}\\ *\\ -*) words='{}--help' ;;\n", command.name, flags);
  }
  return std::format(R"bash(# shellcheck shell=bash
_escapement() {{
  local current=${{COMP_WORDS[COMP_CWORD]}} words=
  case "$COMP_CWORD ${{COMP_WORDS[1]}} ${{COMP_WORDS[COMP_CWORD - 1]}} $current" in
    1\ *) words='{}--help --version' ;;
{}{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _escapement escapement
)bash",
                     names, choices, options);
}

std::string zsh_completion(const Commands& commands) {
  std::string names;
  std::string cases;
  for (const cli::Command& command : commands) {
    names += "    " + single_quoted(std::format("{}:{}", command.name, command.summary)) + "\n";
    cases += std::format("  {}) _arguments --help", command.name);
    for (const cli::Option& option : command.options)
      cases += " \\\n    " + single_quoted(zsh_spec(option));
    cases += " ;;\n";
  }
  return std::format(R"zsh(#compdef escapement
if (( CURRENT == 2 )); then
  local -a subcommands=(
{}  )
  _describe command subcommands
  return
fi
shift words
(( CURRENT-- ))
case $words[1] in
{}esac
)zsh",
                     names, cases);
}

std::string fish_completion(const Commands& commands) {
  std::string script;
  for (const cli::Command& command : commands) {
    script += std::format("complete -c escapement -n __fish_use_subcommand -f -a {} -d {}\n",
                          command.name, single_quoted(command.summary));
    for (const cli::Option& option : command.options) {
      if (is_positional(option)) continue;
      std::string value = option.value.empty() ? "" : " -r";
      if (!option.choices.empty())
        value = " -x -a " + single_quoted(sys::join(option.choices, " "));
      script +=
          std::format("complete -c escapement -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                      command.name, option.name.substr(2), value, single_quoted(option.help));
    }
  }
  return script;
}

}  // namespace esc::packaging
