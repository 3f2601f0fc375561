#include <cstdint>
#include <cstdlib>

#include "harness/policy/read.h"

// Whatever the bytes, the reader ends, and all that it says is cited and safe to print.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto assertion = esc::policy::parse_policy({data, data + size}, "input");
  if (!assertion) return 0;
  esc::Strings texts = assertion->warnings;
  for (const esc::policy::Finding& finding : assertion->findings) {
    if (!finding.source.starts_with("input:")) std::abort();
    texts.insert(texts.end(), {finding.source, finding.refusal, finding.caveat});
  }
  for (const std::string& text : texts) {
    if (esc::sys::printable(text) != text) std::abort();
  }
  return 0;
}
