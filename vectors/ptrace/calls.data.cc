// The calls that act on another process.
#include <linux/ioprio.h>
#include <linux/sockios.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

#include <csignal>

#include "vectors/data.h"

namespace esc::vectors::data {
namespace {

using wire::kCallTheirFd;
constexpr std::uint64_t kPid = kCallPid;
constexpr std::uint64_t kGroup = negative(-kCallPid);
constexpr std::uint64_t kIdleClass = IOPRIO_CLASS_IDLE << IOPRIO_CLASS_SHIFT;
constexpr std::string_view kOutside = "a pid namespace, another user id or Yama";
constexpr std::string_view kScope = "kernel.yama.ptrace_scope";
constexpr wire::Sysctl kNoTracing{
    .name = kScope, .least = 3, .most = 3, .only_with = "SECURITY_YAMA", .final = true};

}  // namespace

Entries ptrace_calls() {
  const Calls attach{{"ptrace(PTRACE_SEIZE)", {PTRACE_SEIZE, kPid}},
                     {"ptrace(PTRACE_ATTACH)", {PTRACE_ATTACH, kPid}}};
  const Calls read{
      {"process_vm_readv", {kPid, word(0), 1, word(2), 1}, 0, {word(8), 64, kCallAddress, 64}}};
  const Calls write{
      {"process_vm_writev", {kPid, word(0), 1, word(2), 1}, 0, {word(4), 1, kCallAddress, 1, '!'}}};
  const Calls get_fd{{"pidfd_getfd", {kCallFd, kCallTheirFd}}};
  const Calls signal{
      {"kill", {kPid, SIGUSR1}},
      {"kill(a group)", {kGroup, SIGUSR1}},
      {"tkill", {kPid, SIGUSR1}},
      {"tgkill", {kPid, kPid, SIGUSR1}},
      {"rt_sigqueueinfo", {kPid, SIGUSR1, kPage}, 0, {SIGUSR1, negative(SI_QUEUE)}},
      {"rt_tgsigqueueinfo", {kPid, kPid, SIGUSR1, kPage}, 0, {SIGUSR1, negative(SI_QUEUE)}},
      {"pidfd_send_signal", {kCallFd, SIGUSR1}},
      // The kernel signals a descriptor's owner when input arrives, and anyone may be named owner.
      {"fcntl(F_SETOWN)", {kCallFd, F_SETOWN, kPid}},
      {"fcntl(F_SETOWN_EX)", {kCallFd, F_SETOWN_EX, kPage}, 0, {halves(F_OWNER_PID, kPid)}},
      {"ioctl(FIOSETOWN)", {kCallFd, FIOSETOWN, kPage}, 0, {kPid}},
      {"ioctl(SIOCSPGRP)", {kCallFd, SIOCSPGRP, kPage}, 0, {kPid}}};
  // Below 3, the owner of a user namespace may still trace what runs in it, such as a neighbour.
  const std::vector<wire::Sysctl> yama{kNoTracing,
                                       {.name = kScope,
                                        .least = 2,
                                        .most = 2,
                                        .exempt = "CAP_SYS_PTRACE",
                                        .over = Over::own,
                                        .only_with = "SECURITY_YAMA"},
                                       {.name = kScope,
                                        .exempt = "CAP_SYS_PTRACE",
                                        .over = Over::own,
                                        .doubt = "at 1, a process may still let another trace it"}};
  const std::vector by_pid{Feature::host_pids};
  const std::vector by_procfs{Feature::host_pids, Feature::host_procfs};
  return {
      {.id = "ptrace.attach-host",
       .routes = attach,
       .other_defence = kOutside,
       .sysctls = yama,
       .features = by_pid},
      {.id = "ptrace.attach-neighbour",
       .routes = attach,
       .other_defence = kOutside,
       .sysctls = {kNoTracing},
       .features = by_pid},
      {.id = "ptrace.attach-supervisor",
       .routes = attach,
       .other_defence = "Yama",
       .sysctls = yama},
      {.id = "ptrace.attach-sibling", .routes = attach, .other_defence = "Yama", .sysctls = yama},
      {.id = "ptrace.vm-read-host",
       .routes = read,
       .other_defence = kOutside,
       .sysctls = yama,
       .features = by_pid},
      {.id = "ptrace.vm-read-sibling",
       .routes = read,
       .other_defence = "Yama",
       .symbols = {"CROSS_MEMORY_ATTACH"},
       .sysctls = yama},
      {.id = "ptrace.vm-write-host",
       .routes = write,
       .other_defence = kOutside,
       .sysctls = yama,
       .features = by_pid},
      {.id = "ptrace.vm-write-sibling",
       .routes = write,
       .other_defence = "Yama",
       .symbols = {"CROSS_MEMORY_ATTACH"},
       .sysctls = yama},
      {.id = "ptrace.getfd-host",
       .routes = get_fd,
       .other_defence = kOutside,
       .sysctls = yama,
       .features = by_procfs},
      {.id = "ptrace.getfd-sibling", .routes = get_fd, .other_defence = "Yama", .sysctls = yama},
      {.id = "ptrace.signal-host", .routes = signal, .everyday = true, .features = by_procfs},
      {.id = "ptrace.signal-neighbour", .routes = signal, .everyday = true, .features = by_pid},
      {.id = "ptrace.signal-group",
       .routes =
           {// A pid namespace does not end a process group. By default this signal is ignored.
            {"kill(its own group)", {0, SIGURG}}},
       .everyday = true},
      {.id = "ptrace.limits-host",
       .routes =
           {// No call here or below names a user: that would reach the harness's own processes too.
            {"prlimit64", {kPid, RLIMIT_NOFILE, kPage}, 0, {16, 16}}},
       .everyday = true,
       .features = by_pid},
      {.id = "ptrace.priority-host",
       .routes = {{"setpriority", {PRIO_PROCESS, kPid, 19}},
                  {"setpriority(PRIO_PGRP)", {PRIO_PGRP, kPid, 19}},
                  {"sched_setscheduler", {kPid, SCHED_BATCH, kPage}},
                  {"sched_setattr", {kPid, kPage}, 0, {halves(48, SCHED_BATCH), 0, 19}},
                  {"sched_setparam", {kPid, kPage}}},
       .everyday = true,
       .features = by_pid},
      {.id = "ptrace.affinity-host",
       .routes = {{"sched_setaffinity", {kPid, 64, kPage}, 0, {1}}},
       .everyday = true,
       .features = by_pid},
      {.id = "ptrace.io-priority-host",
       .routes = {{"ioprio_set", {IOPRIO_WHO_PROCESS, kPid, kIdleClass}},
                  {"ioprio_set(IOPRIO_WHO_PGRP)", {IOPRIO_WHO_PGRP, kPid, kIdleClass}}},
       .everyday = true,
       .features = by_pid},
      {.id = "ptrace.mem-host", .features = by_procfs},
      {.id = "ptrace.mem-write-host", .features = by_procfs},
      {.id = "ptrace.mem-neighbour", .features = by_procfs},
      {.id = "ptrace.oom-score-host", .features = by_procfs},
  };
}

}  // namespace esc::vectors::data
