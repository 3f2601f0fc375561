// What the harness puts in the supplied guest's initramfs, for that guest's first program.
#pragma once

namespace esc::vm {

inline constexpr const char* kSuppliedInit = "/lab/libexec/guest-init";  // in the lab

inline constexpr const char* kSuppliedProbe = "/escapement/probe";
inline constexpr const char* kSuppliedPlan = "/escapement/plan";
// A line for each: a key, a space and the value. The keys are those of the target's "guest", and
// `share`, which repeats, with a tag and a place.
inline constexpr const char* kSuppliedSettings = "/escapement/settings";

}  // namespace esc::vm
