// deny-call NAME EPERM|EIO|SIGSYS COMMAND...: a sandbox that refuses one system call, and no other.
// A call that libseccomp does not know is named as by strace: syscall_0x1d3.
#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>

namespace {

int number_of(const char* name) {
  constexpr std::string_view kUnnamed = "syscall_";
  if (!std::string_view(name).starts_with(kUnnamed)) return seccomp_syscall_resolve_name(name);
  return static_cast<int>(std::strtol(name + kUnnamed.size(), nullptr, 16));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const std::string_view how = argv[2];
  void* const filter = seccomp_init(SCMP_ACT_ALLOW);
  const auto action =
      how == "SIGSYS" ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(how == "EIO" ? EIO : EPERM);
  if (seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) != 0 ||
      seccomp_rule_add(filter, action, number_of(argv[1]), 0) != 0 || seccomp_load(filter) != 0) {
    return 2;
  }
  ::execv(argv[3], argv + 3);
  return 127;
}
