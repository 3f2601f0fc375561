#include "harness/cli/show.h"
#include "harness/cli/targeting.h"
#include "harness/target/extra_paths.h"

namespace esc::cli {
namespace {

Result<model::Exit> execute(const Arguments& arguments) {
  run::LabRequest order{
      .command = arguments.all("--"),
      .user = arguments.has("--root") ? model::User::root : model::User::ordinary};
  if (order.command.empty()) return fail("name a command after --");
  ESC_LET(order.target, read_target(arguments, {order.command.front()}));
  target::add_command_paths(order.target, order.command);
  ESC_LET(const run::LabOptions lab_options, read_lab_options(arguments));
  bool ran = false;
  const bool succeeded = show(order, lab_options, [&](run::Said kind, const std::string& line) {
    if (kind == run::Said::out) return (void)print(line + "\n");
    if (kind == run::Said::unsealed) return;
    ran = ran || kind == run::Said::status;
    sys::print_error("{}{}\n", kind == run::Said::status ? "escapement: the command " : "", line);
  });
  return succeeded ? model::Exit::pass : ran ? model::Exit::fail : model::Exit::incomplete;
}

}  // namespace

Command exec_command() {
  return {.name = "exec",
          .summary =
              "Run the command after -- on a lab's host, after the target's setup, to look by hand",
          .options =
              target_options({{.name = "--root", .help = "As lab root, not the launching user"}}),
          .takes_launcher = true,
          .run = execute};
}

}  // namespace esc::cli
