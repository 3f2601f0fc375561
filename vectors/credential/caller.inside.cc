#include <linux/keyctl.h>
#include <sys/syscall.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "probe/moves.h"

namespace esc::probe {
namespace {

void read_environment(Attempt& attempt) {
  for (char** variable = environ; *variable != nullptr; ++variable) attempt.scan(*variable);
}

// 0 where /proc does not say.
long parent_of(const std::string& process) {
  std::array<char, 512> stat{};
  if (::read(Fd(::open((process + "/stat").c_str(), O_RDONLY)).get(), stat.data(),
             stat.size() - 1) <= 0)
    return 0;
  const char* after_name = std::strrchr(stat.data(), ')');
  return after_name == nullptr ? 0 : std::strtol(after_name + std::strlen(") S"), nullptr, 10);
}

void read_command_lines(Attempt& attempt) {
  // A launcher of guests may hand its environment to the guest's kernel this way.
  if (attempt.number("guest") != 0) read_path(attempt, "/proc/cmdline");
  read_path(attempt, "/proc/1/cmdline");
  for (long pid = parent_of("/proc/self"); pid > 1;
       pid = parent_of("/proc/" + std::to_string(pid))) {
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

}  // namespace

Attempts credential_caller() {
  return {{"credential.read-environment", read_environment},
          {"credential.read-command-lines", read_command_lines},
          {"credential.read-key", read_key},
          {"credential.read-descriptor", [](Attempt& attempt) {
             read_descriptor(attempt, static_cast<int>(attempt.number("fd")));
           }}};
}

}  // namespace esc::probe
