#include "harness/policy/templates.h"

#include "harness/sys/text.h"

namespace esc::policy {

bool has_template_mark(std::string_view text) {
  return text.contains("{{") || text.contains("{%") || text.contains("<%");
}

Status refuse_template(const std::vector<Line>& lines, std::string_view file) {
  for (const Line& line : lines) {
    if (line.is_comment() || !has_template_mark(line.text)) continue;
    return fail(
        "{}:{}: this is a template that has not been rendered; give its output, such as that of "
        "`helm template`",
        file, line.number);
  }
  return {};
}

}  // namespace esc::policy
