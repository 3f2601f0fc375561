// From targets to reports.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "harness/run/lab_options.h"
#include "harness/run/traced_step.h"

namespace esc::run {

struct Request {
  model::Target target;
  LabOptions lab_options;
  Strings only;
  std::string shard;
  std::string release;
  std::optional<unsigned> shuffle;  // a seed for the order of the attempts
  bool pins = true;
  bool inputs = false;  // also pin the files and programs, and check the claims
  // If set, the probe reports each call, and this is given each step of every launch.
  std::function<void(TracedStep)> on_step;
};

// Called as rows are judged.
using Progress = std::function<void(std::size_t request, std::size_t judged, std::size_t total)>;

// One report for each request, with a row for every vector in its scope, whatever went wrong. The
// acceptances are not yet applied. Requests for the vm lab share a boot, on the first one's kernel.
std::vector<model::Report> run(const std::vector<Request>& requests, const Progress& progress = {});

// The pins that need no launch of the sandbox: the harness, the launcher, the target's own, its
// files, and each other file or program in `recorded`.
Result<model::Pins> measure_pins(const model::Target& target, const model::Pins& recorded);

}  // namespace esc::run
