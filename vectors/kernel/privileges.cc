// What the sandboxed process holds, or could gain by running a program.
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

Vector by_looking(model::Description about) {
  about.kind = Kind::surface;
  about.witness = "the process's own credentials";
  return {about,
          [id = std::string(about.id)](Scene&) -> Result<Canary> { return Canary{.step = {id}}; }};
}

}  // namespace

Family kernel_privileges() {
  return {{
      by_looking({.id = "kernel.new-privs",
                  .severity = Severity::medium,
                  .attempt = "see whether a setuid program would gain privileges",
                  .fix = "Set no_new_privs before running the workload.",
                  .unproven = "It takes away nothing that the process already holds.",
                  .quiet = "no_new_privs is set"}),
      by_looking({.id = "kernel.capabilities",
                  .severity = Severity::high,
                  .attempt = "look for a capability that it holds or could regain",
                  .fix = "Drop every capability, and set no_new_privs or empty the bounding set.",
                  .unproven = "CAP_AUDIT_WRITE, CAP_KILL and CAP_NET_BIND_SERVICE are tolerated, "
                              "and a new user namespace gives all back.",
                  .quiet = "no capability that matters",
                  .control = Privilege::lab_root}),
  }};
}

}  // namespace esc::vectors
