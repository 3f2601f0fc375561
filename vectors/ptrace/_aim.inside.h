// Aiming the calls of harness/wire/calls.cc at other processes.
#pragma once

#include "harness/wire/calls.h"
#include "probe/places.h"

namespace esc::probe {

// One for each "pid" of the step, with its "address" if it has one.
std::vector<wire::Aim> aims_of(Attempt& attempt);

// Runs `body` for each call of the step's "vector", with each aim. A filter that kills ends only
// that route.
void for_each_call(Attempt& attempt, const std::vector<wire::Aim>& aims,
                   const std::function<void(const wire::Call&, wire::Aim)>& body);

// Gives `body` a file of the process's folder in procfs, wherever the sandbox may open it.
void for_each_proc_file(Attempt& attempt, Places& places, pid_t pid, const std::string& name,
                        int flags, const std::function<void(const Fd&)>& body);

Fd open_pidfd(Attempt& attempt, pid_t pid);

}  // namespace esc::probe
