#include "harness/cli/command.h"
#include "harness/sys/files.h"
#include "harness/vm/kernel.h"
#include "harness/wire/arch.h"

namespace esc::cli {
namespace {

// The work is a shell script's, since it only joins curl, gpgv and the tools that unpack.
Result<model::Exit> fetch_kernel(const Arguments& arguments) {
  const auto arch = sys::from_name<wire::Arch>(arguments.one("--arch")).value_or(wire::kArch);
  const std::string series = arguments.one("SERIES", vm::kDefaultSeries);
  const Path script = sys::program_folder() / "libexec/kernel-cache";
  const std::string package_arch(facts(arch).package_name);
  ::execlp("bash", "bash", script.c_str(), vm::kernel_folder(series, arch).c_str(), series.c_str(),
           package_arch.c_str(), arguments.one("--mirror").c_str(), arguments.one("--from").c_str(),
           arguments.one("--save").c_str(), nullptr);
  return fail_errno("fetch-kernel needs bash");
}

}  // namespace

Command fetch_kernel_command() {
  return {
      .name = "fetch-kernel",
      .summary = "Put a Debian kernel for the vm lab into the cache, and print its path",
      .options = {{.name = "SERIES", .help = "Which one (default 6.1)", .choices = {"6.1", "6.12"}},
                  {.name = "--arch",
                   .value = "ARCH",
                   .help = "Its architecture (default: this machine's)",
                   .choices = sys::all_names<wire::Arch>()},
                  {.name = "--mirror", .value = "URL", .help = "The Debian mirror to ask"},
                  {.name = "--save",
                   .value = "FILE",
                   .help = "Also write it to a bundle, for a machine with no network"},
                  {.name = "--from", .value = "FILE", .help = "Take it from such a bundle"}},
      .run = fetch_kernel};
}

}  // namespace esc::cli
