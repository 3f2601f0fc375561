// A step that holds the whole probe.
#pragma once

namespace esc::wire {

// It starts before every other step, wherever the plan has it, and pauses. The others start only
// once it has had its resume message.
inline constexpr const char* kBarrierAttempt = "barrier";

}  // namespace esc::wire
