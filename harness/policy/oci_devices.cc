#include "harness/policy/oci_devices.h"

namespace esc::policy {
namespace {

constexpr std::int64_t kAny = -1;
constexpr std::int64_t kMiscMajor = 10;

bool has_fixed_minor(const wire::Device& device) { return device.major != 0; }

bool fits(const sys::Node& number, std::int64_t wanted) {
  return number.integer(kAny) == kAny || number.integer() == wanted;
}

bool surely_has_number(const sys::Node& entry, const wire::Device& device) {
  if (!has_fixed_minor(device))
    return fits(entry["major"], kMiscMajor) && fits(entry["minor"], kAny);
  return fits(entry["major"], device.major) && fits(entry["minor"], device.minor);
}

}  // namespace

bool may_have_number(const sys::Node& entry, const wire::Device& device) {
  if (has_fixed_minor(device)) return surely_has_number(entry, device);
  // The kernel picks none of the minors from 128 to 255.
  const std::int64_t minor = entry["minor"].integer(kAny);
  return fits(entry["major"], kMiscMajor) && (minor < 128 || minor > 255);
}

std::optional<sys::Node> find_denial(const std::vector<sys::Node>& rules,
                                     const wire::Device& device) {
  std::optional<sys::Node> denial;
  bool allowed = false;
  bool by_exception = false;  // cgroup v1 takes back an exception only by the same words
  for (const sys::Node& rule : rules) {
    const std::string type = rule["type"].text();
    if (type == "b") continue;
    const bool all_types = type != "c";
    const std::string access = rule["access"].text();
    if (rule["allow"].boolean()) {
      // runc takes a rule for all types as one for all devices, whatever else it says.
      if (!all_types && (access == "m" || !may_have_number(rule, device))) continue;
      denial.reset();
      allowed = true;
      by_exception |= !all_types;
      continue;
    }
    // Under cgroup v2, crun applies a rule only to a request that asks for nothing more.
    const bool whole = access.contains("r") && access.contains("w");
    const bool decides = whole || (access.empty() && !allowed);
    if (!surely_has_number(rule, device) || !decides) continue;
    by_exception &= !all_types;
    if (!by_exception) denial = rule;
  }
  return denial;
}

}  // namespace esc::policy
