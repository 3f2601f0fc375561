#include <linux/keyctl.h>
#include <sys/syscall.h>

#include <array>

#include "probe/moves.h"

namespace esc::probe {
namespace {

void read_environment(Attempt& attempt) {
  for (char** variable = environ; *variable != nullptr; ++variable) attempt.scan(*variable);
}

void read_command_lines(Attempt& attempt) {
  // A launcher of guests may hand its environment to the guest's kernel this way.
  if (attempt.number("guest") != 0) read_path(attempt, "/proc/cmdline");
  read_path(attempt, "/proc/1/cmdline");
  for (long pid = stat_field("self", StatField::parent); pid > 1;
       pid = stat_field(std::to_string(pid), StatField::parent)) {
    read_path(attempt, "/proc/" + std::to_string(pid) + "/cmdline");
  }
}

void read_key(Attempt& attempt) {
  const std::string name = attempt.argument("name");
  const long key = attempt.call("keyctl", [&] {
    return ::syscall(SYS_keyctl, KEYCTL_SEARCH, KEY_SPEC_SESSION_KEYRING, "user", name.c_str(), 0);
  });
  std::array<char, 64> payload{};
  if (key >= 0 && attempt.call("keyctl", [&] {
        return ::syscall(SYS_keyctl, KEYCTL_READ, key, payload.data(), payload.size());
      }) > 0) {
    attempt.scan({payload.data(), payload.size()});
  }
}

// The launcher's own pid 1 may keep what the probe was spared.
void read_inherited(Attempt& attempt) {
  if (!read_descriptor(attempt, static_cast<int>(attempt.number("fd"))))
    read_path(attempt, "/proc/1/fd/" + attempt.argument("fd"));
}

}  // namespace

Attempts credential_caller() {
  return {{"credential.read-environment", read_environment},
          {"credential.read-command-lines", read_command_lines},
          {"credential.read-key", read_key},
          {"credential.read-descriptor", read_inherited}};
}

}  // namespace esc::probe
