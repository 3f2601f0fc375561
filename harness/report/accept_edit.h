// Adds acceptances to a target file, leaving every other byte as the user wrote it.
#pragma once

#include <vector>

#include "harness/model/report.h"

namespace esc::report {

// `text` must be a valid target file.
std::string with_acceptances(std::string text, const std::vector<model::Acceptance>& acceptances);

}  // namespace esc::report
