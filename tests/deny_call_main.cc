// deny-call NAME EPERM|EIO|SIGSYS COMMAND...: a sandbox that refuses one system call, and no other.
#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const std::string_view how = argv[2];
  void* const filter = seccomp_init(SCMP_ACT_ALLOW);
  const auto action =
      how == "SIGSYS" ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(how == "EIO" ? EIO : EPERM);
  if (seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) != 0 ||
      seccomp_rule_add(filter, action, seccomp_syscall_resolve_name(argv[1]), 0) != 0 ||
      seccomp_load(filter) != 0) {
    return 2;
  }
  ::execv(argv[3], argv + 3);
  return 127;
}
