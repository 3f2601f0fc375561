// What a lab tells the harness while it runs the vectors.
#pragma once

#include "harness/model/report.h"
#include "harness/run/traced_step.h"
#include "harness/sys/result.h"
#include "vectors/catalogue.h"

namespace esc::run {

// What has been settled since the last one.
struct LabMessage {
  std::vector<model::Row> rows;
  model::Pins pins;
  model::Exposure exposure;
  Strings problems;
  bool held_vcpu = false;  // a process of the target did
  std::vector<TracedStep> steps;
};

// One line. Of a row, it holds only what the run found; the catalogue has the rest.
std::string encode(const LabMessage& message);
Result<LabMessage> decode_message(std::string_view line, const vectors::Catalogue& catalogue);

}  // namespace esc::run
