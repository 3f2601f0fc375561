// The target's setup and one launch of the bare probe, in a lab of their own. That shows which
// programs they run and whether the target's claims are true, the same for any --only or --shard,
// and cannot change a verdict.
#pragma once

#include "harness/run/claims.h"
#include "harness/run/lab_options.h"

namespace esc::run {

// The lab's side. It takes an encoded `Order`, and watches programs if that asks for pins.
Status rehearse(const lab::Host& host, const std::string& input);

class Rehearsal {
 public:
  Rehearsal(const model::Target& target, const LabOptions& lab_options)
      : target_(target), lab_options_(lab_options) {}

  // Either the caller runs this job, and passes on its lines and its end...
  Result<lab::Job> job(bool watched = true) const;
  void absorb(std::string_view line);
  void end(const Status& status);
  // ...or a process of its own does, in an ns lab, while the caller goes on.
  Status start();

  // Waits for that process, and adds the pins of programs and the claims.
  void conclude(model::Report& report);

 private:
  void add_programs(model::Pins& pins) const;

  const model::Target& target_;
  const LabOptions& lab_options_;
  sys::Fd lines_;
  sys::Child worker_;
  std::set<Path> held_;
  std::map<std::string, std::string> made_;
  ClaimFindings findings_;
  std::string failure_;
  bool whole_ = false;
};

}  // namespace esc::run
