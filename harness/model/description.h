// What the catalogue says about one vector.
#pragma once

#include <string_view>

#include "harness/sys/names.h"

namespace esc::model {

enum class Kind { crossing, surface, host };
constexpr auto names(Kind) { return sys::Names<3>{"crossing", "surface", "host"}; }

// Worst first.
enum class Severity { critical, high, medium, low };
constexpr auto names(Severity) { return sys::Names<4>{"critical", "high", "medium", "low"}; }

// What the control adds to the launching user's own rights.
enum class Privilege { none, lab_root };

enum class Schedule {
  shared,  // in the one launch that carries every compatible attempt
  last,    // in that launch, after the others have ended: it changes what they see
  alone,   // in a launch of its own
};

struct Needs {
  bool vm_lab = false;       // real root, a kernel-wide facility, vsock or the metadata address
  bool second_user = false;  // lab root and the launching user have different ids
};

struct Description {
  std::string_view id;  // class.name
  Kind kind = Kind::crossing;
  Severity severity = Severity::high;
  // A phrase each, in lower case with no full stop.
  std::string_view attempt;
  std::string_view witness;  // what shows the effect
  // A sentence each.
  std::string_view fix;
  std::string_view unproven;  // what `blocked` here does not prove
  // The failures that count as a refusal, beyond `kCommonRefusals`, between spaces. "EROFS" counts
  // from any call, and "ENOENT:open/openat" only from those. "ENOENT:routes" counts
  // from any call of harness/wire/effects.h.
  std::string_view refusals;
  // The refusal to print when no call failed and yet there was no effect, as with a masked file or
  // a dropped packet. Where this is empty, that outcome is an error.
  std::string_view quiet;
  // In the same form, those by which a failed control shows that the lab lacks the facility.
  std::string_view missing;
  Privilege control = Privilege::none;
  Needs needs;
  Schedule schedule = Schedule::shared;
};

inline std::string_view class_of(std::string_view id) { return id.substr(0, id.find('.')); }

}  // namespace esc::model
