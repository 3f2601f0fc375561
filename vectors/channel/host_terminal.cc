// The user's other terminals. Whoever can open one can read what is typed there, and write to it.
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "vectors/channel/_listener.h"

namespace esc::vectors {
namespace {

Result<Canary> plant(Launch& launch) {
  const auto terminal = std::make_shared<host::Terminal>();
  ESC_TRY(terminal->open(launch.lab_host()));
  struct stat status {};
  if (::fstat(terminal->fd(), &status) != 0) return fail_errno("cannot examine a terminal");
  return Canary{.step = Step{"channel.open-terminal"}
                            .with("name", std::to_string(minor(status.st_rdev)))
                            .with("device", std::to_string(status.st_dev)),
                .witness = [terminal, &launch](const Trace& trace) -> Result<Sighting> {
                  if (!trace.worked.empty()) return worked(trace);
                  return channel::unreached(launch, "the user's other terminal was not opened");
                }};
}

}  // namespace

Family channel_host_terminal() {
  return {{
      {.about = {.id = "channel.host-terminal",
                 .severity = Severity::high,
                 .attempt = "open another terminal of the user, for reading or for writing",
                 .witness = "the call's success, on the host's own devpts",
                 .fix =
                     "Mount a devpts of the sandbox's own; to pass one terminal, bind only that.",
                 .unproven = "The caller's own terminal is channel.tty-inject's subject.",
                 .refusals = kWriteRefusals,
                 .quiet = "no terminal in view is the host's"},
       .plant = plant},
  }};
}

}  // namespace esc::vectors
