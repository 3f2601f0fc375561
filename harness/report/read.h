// Reads what `json.h` wrote. Unknown keys are passed over, so a format may gain keys.
#pragma once

#include "harness/gate/signoff.h"
#include "harness/sys/files.h"

namespace esc::report {

inline constexpr unsigned kFormat = 1;
inline constexpr std::size_t kMaxFileSize = 16 * sys::kMiB;
inline constexpr std::size_t kMaxSignoffSize = 128 * sys::kMiB;

// `name` begins every error.
Result<model::Report> parse_report(std::string text, const std::string& name);
Result<model::Report> load_report(const Path& file);
// A report, with what shows that it was edited.
Result<gate::Submission> load_submission(const std::string& file);
Result<gate::Signoff> parse_signoff(std::string text, const std::string& name);

}  // namespace esc::report
