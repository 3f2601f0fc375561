// A run, as it is made inside a lab.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::run {

// Takes an encoded `Order`. Emits a `LabMessage` as soon as rows are settled, so that a lab which
// dies later has lost nothing that it had judged.
Status run_vectors(const lab::Host& host, const std::string& input);

}  // namespace esc::run
