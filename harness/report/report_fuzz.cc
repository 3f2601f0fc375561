#include <cstdint>
#include <cstdlib>

#include "harness/report/formats.h"
#include "harness/report/read.h"

// A report that is read can be written in every format, with no escape code in any.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace esc::report;
  (void)parse_signoff({data, data + size}, "input");
  const auto report = parse_report({data, data + size}, "input");
  if (!report) return 0;
  for (const std::string& name : esc::sys::all_names<Format>()) {
    if (render(*report, *esc::sys::from_name<Format>(name), {}).contains("\x1b")) std::abort();
  }
  if (!parse_report(json(*report, {}), "written")) std::abort();
  return 0;
}
