#include <cstdint>
#include <cstdlib>

#include "harness/wire/plan.h"
#include "harness/wire/transcript.h"

// A launcher can read the key, so each line is also tried with a valid checksum.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace esc::wire;
  std::string_view input(reinterpret_cast<const char*>(data), size);
  if (const auto plan = decode_plan(input); plan && decode_plan(encode(*plan)) != plan)
    std::abort();
  Transcript raw("key", 4);
  Transcript keyed("key", 4);
  std::size_t number = 0;
  for (std::size_t end = 0; (end = input.find('\n')) != input.npos; input.remove_prefix(end + 1)) {
    const std::string_view line = input.substr(0, end);
    raw.read_line(line);
    if (line.size() < 2) continue;
    std::string signed_line = encode(
        {number++, line[0] % 8U, static_cast<Event>(line[1]), std::string(line.substr(2))}, "key");
    signed_line.pop_back();
    keyed.read_line(signed_line);
    if (keyed.ended() && !keyed.began() && keyed.taint().empty()) std::abort();
  }
  return 0;
}
