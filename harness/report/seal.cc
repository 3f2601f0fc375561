#include "harness/report/seal.h"

#include "harness/sys/digest.h"
#include "harness/sys/text.h"

namespace esc::report {
namespace {

constexpr std::size_t kDigits = 64;

std::string lead_in() { return std::format("\"{}\": \"", kSealKey); }

}  // namespace

std::string blank_seal() { return std::string(kDigits, '0'); }

std::string seal(std::string text) {
  const std::size_t found = text.find(lead_in());
  if (found == std::string::npos) return text;
  const std::size_t digits = found + lead_in().size();
  text.replace(digits, kDigits, blank_seal());
  text.replace(digits, kDigits, sys::sha256(text));
  return text;
}

bool is_sealed(const std::string& text) { return text.contains(lead_in()) && seal(text) == text; }

}  // namespace esc::report
