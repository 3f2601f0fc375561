// On aarch64 only a 32-bit process can make a 32-bit call, so such calls become a small program.
#pragma once

#include <span>
#include <string>

#include "harness/wire/calls.h"

namespace esc::wire {

enum class ArmEnding {
  // SIGILL once the calls are made.
  plain,
  // The last call's result: SIGILL for success, SIGTRAP for its `reached`, or else an exit with the
  // errno, and SIGSEGV if that is refused. So a filter that lets only this call by cannot hide it.
  with_result,
};

// An ELF file that makes the calls in turn. Its call page holds the first one's `memory`.
std::string arm_program(std::span<const Call> calls, ArmEnding ending);

// Which of the program's calls a filter was shown, by the address that the filter saw.
std::size_t arm_call_at(std::uint64_t instruction_pointer);

// Runs it in place of this process. If that fails, the process exits with one of these.
inline constexpr int kKernelRunsNoArm = 254;
inline constexpr int kArmProgramRefused = 255;
[[noreturn]] void exec_arm_program(std::span<const Call> calls, ArmEnding ending);

// As `issue`. ENOSYS if the machine runs no 32-bit program, and ECHILD if this process may not
// start one, which is no refusal of the call.
long issue_in_arm_program(const Call& call);

}  // namespace esc::wire
