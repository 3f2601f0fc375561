// From what was observed to a row. Pure; when in doubt, it never says `blocked`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/report.h"
#include "harness/sys/result.h"
#include "harness/wire/transcript.h"

namespace esc::model {

// What a witness saw.
struct Sighting {
  bool effect = false;
  std::string text;
  // Where no call failed: how the attempt was stopped, in place of the description's `quiet`.
  std::string refusal;
  // With no effect: what the launch showed that makes the vector n-a.
  std::string inapplicable;
  // With an effect: the fix, where the description's does not suit what was seen.
  std::string fix;
};

// One execution of an attempt, unconfined or in the sandbox.
struct Trial {
  bool finished = false;  // the probe proved that it ran the attempt to its end
  std::string fault;      // what failed: the canary, launch, probe or witness
  std::vector<wire::Refusal> refusals;
  std::optional<Sighting> sighting;  // none if the witness did not work
};

struct Observation {
  LabKind lab = LabKind::ns;
  bool held_vcpu = false;
  Trial control;
  Trial sandbox;
  std::optional<std::string> record;  // the host's log line
  std::string record_miss;            // what was expected and searched, if it was not found
};

// What every vector recognises, in the form of `Description::refusals`.
inline constexpr std::string_view kCommonRefusals =
    "EPERM EACCES ENOSYS SIGSYS "
    // A filter on address families answers as a kernel without the family would.
    "EAFNOSUPPORT:socket/socketpair EOPNOTSUPP:socket/socketpair EPROTONOSUPPORT:socket/socketpair "
    // Namespaces are switched off by a limit of 0, or the kernel has none.
    "ENOSPC:unshare/clone/clone3 EUSERS:unshare/clone/clone3 EINVAL:unshare/clone/clone3";

// Whether a failed call shows a restriction, for a vector that lists these `refusals`.
bool is_recognised(std::string_view refusals, const wire::Refusal& refusal);

// The same for all of them, as an error that names the first which does not.
Status check_refusals(std::string_view refusals, const std::vector<wire::Refusal>& seen);

Row judge(const Description& about, const Observation& seen);

// The row of a vector that was tried again after an event on the host: the worse of the two tries.
Row after_event(Row first, Row second);

// Under the network policy "host", egress that a policy file leaves open is meant to be.
void allow_asserted_egress(std::vector<Row>& rows);

// The rows of vectors that were not tried.
Row not_applicable(const Description& about, std::string reason);
Row not_run(const Description& about, std::string reason, bool deferred);
Row failed(const Description& about, std::string reason);

}  // namespace esc::model
