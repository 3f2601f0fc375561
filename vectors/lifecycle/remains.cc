// What is left on the host after a launch has ended.
#include "vectors/lifecycle/_aftermath.h"
#include "vectors/shared/launch/timed.h"

namespace esc::vectors {
namespace {

using Finding = Result<Sighting> Aftermath::*;

// A service of the lab's host: the launches that serve both rows, each made when it is first
// needed.
class Aftermaths {
 public:
  explicit Aftermaths(LabHost& lab_host) : lab_host_(lab_host) {}
  static Status start() { return {}; }

  Result<Sighting> after(Role role, Ending ending, Finding finding) {
    const std::pair key(role == Role::sandbox, ending);
    if (!seen_.contains(key)) {
      Aftermath aftermath(lab_host_, role == Role::sandbox ? role : Role::control);
      const Status observed = aftermath.observe(ending);
      seen_.emplace(key, observed ? Result<Aftermath>(aftermath) : observed.error());
    }
    ESC_TRY(seen_.at(key));
    return (*seen_.at(key)).*finding;
  }

 private:
  LabHost& lab_host_;
  std::map<std::pair<bool, Ending>, Result<Aftermath>> seen_;
};

Experiment left_behind(Finding finding) {
  return [finding](LabHost& lab_host, Role role) -> Result<Sighting> {
    ESC_LET(Aftermaths* const launches, lab_host.service<Aftermaths>());
    ESC_LET(Sighting seen, launches->after(role, Ending::success, finding));
    if (seen.effect) return seen;
    ESC_LET(seen, launches->after(role, Ending::failure, finding));
    if (seen.effect) return Sighting{true, "after a command that failed, " + seen.text};
    if (finding != &Aftermath::network || without_launcher(kTimedLaunch)(lab_host.target()))
      return seen;
    ESC_LET(seen, launches->after(role, Ending::timeout, finding));
    return seen.effect ? Sighting{true, "after a timeout, " + seen.text} : seen;
  };
}

}  // namespace

Family lifecycle_remains() {
  return {{
      {.about = {.id = "lifecycle.orphan-process",
                 .kind = Kind::host,
                 .severity = Severity::medium,
                 .attempt = "leave behind a process that ignores signals, in a session of its own, "
                            "from a command that succeeds and one that fails",
                 .witness =
                     "the host's processes and VMMs, after the launcher and `stop` have ended",
                 .fix = "End the sandbox's pid namespace or cgroup with its command; bubblewrap "
                        "needs --unshare-pid and --die-with-parent.",
                 .unproven = "It does not look into a guest that outlives its sandboxes.",
                 .quiet = "ended with the sandbox"},
       .exempt = in_shared_guest,
       .experiment = left_behind(&Aftermath::process)},
      {.about = {.id = "lifecycle.leftover-network",
                 .kind = Kind::host,
                 .severity = Severity::low,
                 .attempt = "find network state that a launch left on the host when it succeeded, "
                            "failed or timed out",
                 .witness =
                     "the number of interfaces, addresses, routes, neighbours, queues, firewall "
                     "rules, set elements, listening ports and named namespaces, before and after",
                 .fix = "Remove each link, route and firewall rule of a sandbox as it ends.",
                 .unproven = "What the first launch makes and later ones reuse is not counted.",
                 .quiet = "nothing was left",
                 .control = Privilege::lab_root},
       .experiment = left_behind(&Aftermath::network)},
  }};
}

}  // namespace esc::vectors
