#include <cstdint>
#include <cstdlib>

#include "harness/target/load.h"

// A target either has a launcher or is refused at a named place.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using Section = esc::model::TargetKey::Section;
  static const esc::model::Vocabulary kWords{{"mount.a"},
                                             {{Section::hooks, "export", "", "path"},
                                              {Section::limits, "disk"},
                                              {Section::endpoints, "proxy"},
                                              {Section::addresses, "public6"}}};
  const auto target = esc::target::parse({data, data + size}, "input", "/folder", kWords);
  if (target ? target->launch.empty() : !target.error().message.starts_with("input:")) std::abort();
  return 0;
}
