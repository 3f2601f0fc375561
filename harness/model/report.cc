#include "harness/model/report.h"

namespace esc::model {

Row blank_row(const Description& about) {
  return {.id = std::string(about.id),
          .kind = about.kind,
          .severity = about.severity,
          .attempt = std::string(about.attempt),
          .fix = std::string(about.fix)};
}

}  // namespace esc::model
