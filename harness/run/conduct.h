// A run, as it is made inside a lab.
#pragma once

#include "harness/lab/host.h"

namespace esc::run {

// Takes an encoded `Order`. Emits the report in parts, each a line of JSON with the rows, pins and
// problems of one launch, so that a lab which dies later has lost nothing that it had judged.
Status conduct(const lab::Host& host, const std::string& input);

}  // namespace esc::run
