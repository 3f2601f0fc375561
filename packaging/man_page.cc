#include "packaging/describe.h"

namespace esc::packaging {
namespace {

constexpr std::string_view kOpening = R"(.SH NAME
escapement \- show that a sandbox blocks what its maintainers say it blocks
.SH SYNOPSIS
.B escapement
.I COMMAND
.RI [ OPTION ...]
.RI [ ARGUMENT ...]
.SH DESCRIPTION
escapement starts a sandbox inside a sealed lab, makes one harmless attempt per escape vector at a
canary that it planted, watches from outside, and prints a verdict for each:
.BR open ", " blocked ", " n\-a ", " not\-run " or " error .
The result goes to standard output, and progress to standard error.
.SH COMMANDS
)";

constexpr std::string_view kClosing = R"(.SH EXIT STATUS
.TP
.B 0
Every row in scope is blocked, n\-a or accepted, and at least one was measured.
.TP
.B 1
An open row that is not accepted, a regression, or a stale sign\-off.
.TP
.B 2
Bad usage or input.
.TP
.B 3
Incomplete: a row in scope is error or not\-run, or nothing was measured.
.SH ENVIRONMENT
.TP
.B NO_COLOR
If set and not empty, tables have no colour.
.SH SEE ALSO
The manual in
.IR share/doc/escapement ,
under the prefix that escapement is installed in.
)";

// \& keeps a leading dot or quote from being read as a request.
std::string roff(std::string_view text) { return "\\&" + backslashed(text, "-\\"); }

std::string synopsis(const cli::Command& command) {
  std::string line = std::format("escapement {}", command.name);
  for (const cli::Option& option : command.options) {
    if (!option.required && !is_positional(option)) continue;
    const std::string word = std::format("{}{}{}{}", option.name, option.value.empty() ? "" : " ",
                                         option.value, option.repeats ? "..." : "");
    line += option.required ? " " + word : " [" + word + "]";
  }
  return line + (command.takes_launcher ? " [-- LAUNCHER ARG...]" : "");
}

}  // namespace

std::string man_page(const Commands& commands) {
  std::string page =
      ".TH ESCAPEMENT 1 \"\" \"escapement " ESCAPEMENT_VERSION "\" \"User Commands\"\n";
  page += kOpening;
  for (const cli::Command& command : commands) {
    page += std::format(".SS \"{}\"\n{}.\n", roff(synopsis(command)), roff(command.summary));
    for (const cli::Option& option : command.options) {
      page += std::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}.\n", roff(option.name),
                          roff(option.value), roff(option.help));
      if (!option.choices.empty())
        page += "One of: " + roff(sys::join(option.choices, ", ")) + ".\n";
      if (option.repeats && !is_positional(option)) page += "May be repeated.\n";
    }
  }
  return page += kClosing;
}

}  // namespace esc::packaging
