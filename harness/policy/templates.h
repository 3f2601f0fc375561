// Templates that were given in place of their output.
#pragma once

#include "harness/sys/numbered_lines.h"
#include "harness/sys/result.h"

namespace esc::policy {

using sys::Line;
using sys::lines_of;

// Whether the text has the mark of a Go, Jinja or ERB template.
bool has_template_mark(std::string_view text);
// The error for the first line with such a mark, if there is one.
Status refuse_template(const std::vector<Line>& lines, std::string_view file);

}  // namespace esc::policy
