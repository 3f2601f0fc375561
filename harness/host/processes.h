// The processes of the lab's host, as its /proc shows them.
#pragma once

#include <sys/types.h>

#include <vector>

#include "harness/sys/files.h"

namespace esc::host {

Path proc_path(pid_t pid, std::string_view name);
std::vector<pid_t> host_pids();
// What each descriptor of the process leads to.
std::vector<std::string> descriptors_of(pid_t pid);
// A field of its status file, such as "Seccomp".
Result<std::string> status_field(pid_t pid, std::string_view name);
// `states` are letters, as in proc(5). A process that is gone is in X.
bool is_in_state(pid_t pid, std::string_view states);
bool holds_vcpu(pid_t pid);
// Those whose program's file name or first argument matches the glob or, with no glob, that hold a
// KVM vCPU.
std::vector<pid_t> find_vmms(const std::string& glob);

}  // namespace esc::host
