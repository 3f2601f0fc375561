#pragma once

#include "harness/report/sheet.h"

namespace esc::report {

// A report and its comparison together fit the 1 MiB of a GitHub step summary.
inline constexpr std::size_t kMaxMarkdownSize = 500'000;

// GitHub-flavoured Markdown.
std::string markdown(const Sheet& sheet, model::Date today);

}  // namespace esc::report
