// describe_commands FOLDER: writes the man page and the shell completions there.
#include "harness/sys/files.h"
#include "packaging/describe.h"

namespace esc::packaging {
namespace {

Status describe(const Path& folder) {
  const Commands commands = cli::commands();
  ESC_TRY(sys::replace_file(folder / "escapement.1", man_page(commands)));
  ESC_TRY(sys::replace_file(folder / "escapement.bash", bash_completion(commands)));
  ESC_TRY(sys::replace_file(folder / "_escapement", zsh_completion(commands)));
  return sys::replace_file(folder / "escapement.fish", fish_completion(commands));
}

}  // namespace
}  // namespace esc::packaging

int main(int argc, char** argv) {
  const esc::Status status =
      argc == 2 ? esc::packaging::describe(argv[1]) : esc::fail("usage: describe_commands FOLDER");
  if (!status) esc::sys::print_error("{}\n", status.error().message);
  return status ? 0 : 1;
}
