// Whether a sandbox outlives a launcher that is killed. Such a launcher clears nothing up, so this
// comes after the other rows of its class.
#include "vectors/lifecycle/_aftermath.h"

namespace esc::vectors {
namespace {

Result<Sighting> outlive_launcher(LabHost& lab_host, Role role) {
  Aftermath aftermath(lab_host, role);
  ESC_TRY(aftermath.observe(Ending::killed));
  return aftermath.process;
}

}  // namespace

Family lifecycle_unattended() {
  return {{
      {.about = {.id = "lifecycle.launcher-killed",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "stay, with a detached process, while the launcher's process group is "
                            "killed",
                 .witness = "the host's processes and VMMs, after `stop` has ended",
                 .fix = "Tie the sandbox's pid 1 or VMM to the launcher with PR_SET_PDEATHSIG, as "
                        "bubblewrap's --die-with-parent does, or name the command that ends it in "
                        "`stop`.",
                 .unproven = "A launcher that is killed while it starts the sandbox is not tried.",
                 .quiet = "ended with the launcher"},
       .exempt = in_shared_guest,
       .experiment = outlive_launcher},
  }};
}

}  // namespace esc::vectors
