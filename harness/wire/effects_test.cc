// Every system call is a route that some attempt takes, or is ruled out here with a reason. A call
// that is added to the table of numbers makes this fail until someone has decided which it is.
#include "harness/wire/effects.h"

#include <gmock/gmock.h>

#include <set>
#include <sstream>

#include "vectors/requirements.h"

namespace esc::wire {
namespace {

struct Ruling {
  std::string_view reason;
  std::string_view calls;
};

// clang-format off
constexpr Ruling kRuledOut[] = {
    {"It moves the bytes of a descriptor that is already open. The probe reports by read and write, "
     "so a launch that refuses those is an error, and with them the effect needs no other.",
     "read write pread64 pwrite64 readv writev preadv pwritev preadv2 pwritev2 sendfile splice tee "
     "vmsplice copy_file_range mmap msync lseek ftruncate fallocate io_setup io_destroy io_getevents "
     "io_submit io_cancel io_pgetevents recvfrom recvmsg recvmmsg"},
    {"It needs a descriptor or an id from a call that a row already judges.",
     "io_uring_enter io_uring_register fsconfig fsmount fanotify_mark accept accept4 shutdown "
     "getsockname getpeername shmctl shmdt semctl semtimedop msgsnd msgctl mq_timedsend mq_unlink "
     "mq_notify mq_getsetattr"},
    {"An attempt makes it itself, at a canary that the table cannot describe.",
     "socketpair setsockopt getsockopt bind listen chroot pidfd_open shmget shmat msgget msgrcv semget "
     "semop mq_open mq_timedreceive name_to_handle_at memfd_create fork"},
    {"It reads names or metadata, never content, and changes nothing.",
     "stat fstat lstat newfstatat statx access faccessat faccessat2 readlink readlinkat getdents "
     "getdents64 getcwd statfs fstatfs ustat sysfs getxattr lgetxattr fgetxattr getxattrat listxattr "
     "llistxattr flistxattr listxattrat file_getattr inotify_init inotify_init1 inotify_add_watch "
     "inotify_rm_watch statmount listmount listns cachestat mincore uname sysinfo times getrusage "
     "gettimeofday time clock_gettime clock_getres getcpu getrandom getpid getppid gettid getpgrp getpgid "
     "getsid getuid geteuid getresuid getgid getegid getresgid getgroups capget getrlimit getpriority "
     "sched_getparam sched_getscheduler sched_getattr sched_getaffinity sched_get_priority_max "
     "sched_get_priority_min sched_rr_get_interval ioprio_get get_mempolicy get_robust_list "
     "get_thread_area getitimer kcmp lsm_get_self_attr lsm_list_modules"},
    {"It acts only on the calling process and its children.",
     "close close_range dup dup2 dup3 pipe pipe2 chdir fchdir umask vfork exit exit_group "
     "wait4 waitid brk mprotect munmap mremap madvise remap_file_pages mlock mlock2 munlock mlockall "
     "munlockall mbind set_mempolicy set_mempolicy_home_node pkey_mprotect pkey_alloc pkey_free mseal "
     "map_shadow_stack memfd_secret membarrier rseq rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending "
     "rt_sigtimedwait rt_sigsuspend sigaltstack signalfd signalfd4 restart_syscall pause nanosleep "
     "clock_nanosleep alarm setitimer timer_create timer_settime timer_gettime timer_getoverrun "
     "timer_delete timerfd_create timerfd_settime timerfd_gettime eventfd eventfd2 poll ppoll select "
     "pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 futex futex_waitv "
     "futex_wake futex_wait futex_requeue set_robust_list set_tid_address set_thread_area arch_prctl "
     "modify_ldt prctl personality seccomp landlock_create_ruleset landlock_add_rule "
     "landlock_restrict_self lsm_set_self_attr sched_yield setpgid setsid setrlimit uretprobe uprobe "
     "rseq_slice_yield"},
    {"It makes the kernel wait or write back, and changes no file.",
     "flock fsync fdatasync sync syncfs sync_file_range readahead fadvise64"},
    {"It needs a capability, which the rows about capability sets judge by name.",
     "setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid setgroups capset pivot_root "
     "acct swapon swapoff reboot sethostname setdomainname iopl ioperm vhangup quotactl quotactl_fd "
     "fanotify_init"},
    {"It moves or frees another process's pages, and reads or changes none of their content.",
     "migrate_pages move_pages process_madvise process_mrelease"},
    {"No x86-64 kernel that escapement runs on has it.",
     "uselib _sysctl create_module get_kernel_syms query_module nfsservctl getpmsg putpmsg afs_syscall "
     "tuxcall security vserver epoll_ctl_old epoll_wait_old lookup_dcookie"},
};
// clang-format on

TEST(Effects, EveryCallOfTheKernelIsUsedOrRuledOut) {
  std::set<std::string> decided;
  for (const Call& call : all_routes(vectors::requirements(Arch::x86_64)))
    decided.emplace(call.name());
  for (const Ruling& ruling : kRuledOut) {
    std::istringstream names{std::string(ruling.calls)};
    for (std::string name; names >> name;) {
      EXPECT_FALSE(is_route(name)) << name << " is a route, and yet ruled out: " << ruling.reason;
      decided.insert(name);
    }
  }
  for (const Abi abi : {Abi::x86_64, Abi::aarch64}) {
    ASSERT_THAT(call_names(abi), testing::Contains("openat2"));
    for (const std::string_view name : call_names(abi))
      EXPECT_TRUE(is_route(name) || decided.contains(std::string(name)))
          << name << " is neither used nor ruled out";
  }
}

TEST(Effects, EachEffectHasARouteOnThisArchitecture) {
  for (int effect = 0; effect <= static_cast<int>(Effect::send); ++effect)
    EXPECT_FALSE(routes_to({static_cast<Effect>(effect)}).empty()) << effect;
}

}  // namespace
}  // namespace esc::wire
