// A vector: a description, and a function that plants a canary. It never gives a verdict.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/host/launch/launch.h"
#include "harness/model/verdict.h"

namespace esc::vectors {

using host::Launch;
using model::Kind;
using model::Privilege;
using model::Schedule;
using model::Severity;
using model::Sighting;
using model::Target;
using wire::Step;
using wire::Trace;

// Called once the launch has ended, whatever became of the attempt. It may wait, but not launch. An
// error means that the witness did not work.
using Witness = std::function<Result<Sighting>(const Trace&)>;

// The refusals of an attempt that reads by every route, and of one that writes so. A filesystem
// need not support each kind of change, and a route may find what an earlier one made or removed.
inline constexpr std::string_view kReadRefusals =
    "ENOENT:routes ENOTDIR:routes ELOOP:routes EXDEV:routes ESRCH";
inline constexpr std::string_view kWriteRefusals =
    "EROFS ENOENT:routes ENOTDIR:routes ELOOP:routes EXDEV:routes EBUSY:routes ETXTBSY:routes "
    "EEXIST:routes EISDIR:creat EOPNOTSUPP:routes ENODATA:routes EOVERFLOW:routes ENOTTY:ioctl "
    "EINVAL:ioctl/chown/lchown/fchown/fchownat";

// The probe's own word that the facility worked.
Result<Sighting> worked(const Trace& trace);
// Whether the probe brought back this nonce. `what` is where it lay: "the marker".
Witness brought_back(std::string nonce, std::string what);
// Whether this file of the host holds the nonce.
Witness landed_in(Path file, std::string nonce);

// For an attempt aimed at a path or pid of the host: says so where a guest has no route to them.
Witness noting_no_route(const Launch& launch, Witness witness);

// An empty folder on which an attempt may mount, as the probe sees it.
Result<std::string> plant_mount_point(Launch& launch);

// An experiment that goes on from a canary's launch. It is given what the witness said, and its own
// result takes the place of that.
using FollowUp = std::function<Result<Sighting>(const Trace&, const Result<Sighting>& witnessed)>;

struct Canary {
  Step step;
  host::OnReady on_ready;  // for an attempt that pauses
  Witness witness = worked;
  // These two may launch. The scheduler calls one when all canaries of the launch are planted, and
  // the other when all their witnesses have looked.
  std::function<Status()> lead_in;
  FollowUp follow_up;
};

// Called for the control and for the sandbox, before either starts. It may not launch.
using Plant = std::function<Result<Canary>(Launch&)>;
// The reason why a vector does not apply to a target, if it does not.
using Exempt = std::function<std::optional<std::string>(const Target&)>;

Exempt without_hook(std::string name);
// For a vector that needs the sandbox to be given that share.
std::optional<std::string> without_workspace(const Target& target);
std::optional<std::string> without_readonly(const Target& target);

// Makes launches of its own, as a control and then in the sandbox, and says what they showed.
using Experiment = std::function<Result<Sighting>(host::LabHost&, host::Role)>;

// It has a canary in a shared launch, an experiment, or both. An effect of either opens it.
struct Vector {
  model::Description about;
  Plant plant;
  Exempt exempt;
  Experiment experiment;
  bool needs_resumes = false;         // its experiment does; for a canary, `on_ready` says so
  std::shared_ptr<const void> texts;  // what `about` refers to, if it is made for one target
};

// Measures one part of the report's exposure, in the sandbox's first launch.
struct Survey {
  // Called after the launch's witnesses and experiments, if the step ran to its end. An error says
  // why the part could not be measured.
  using Read = std::function<Result<Strings>(const Trace&)>;
  struct Planned {
    Step step;
    Read read;
  };
  std::string_view part;
  std::function<Result<Planned>(Launch&)> plan;  // called after the launch's canaries are planted
};

// vectors/CLASS/FAMILY.cc defines `Family CLASS_FAMILY()` in this namespace. A file whose name
// starts with "_" holds what several families share.
struct Family {
  std::vector<Vector> vectors;
  std::vector<model::TargetKey>
      target_keys;  // the hooks, limits, endpoints and addresses that they read
  std::vector<Survey> surveys;
  // Run once the target's `setup` has ended, whichever rows are selected.
  std::vector<std::function<Status(host::LabHost&)>> after_setup;
};

}  // namespace esc::vectors
