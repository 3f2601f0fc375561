// Aiming the calls of calls.data.cc at other processes.
#pragma once

#include "harness/wire/calls.h"
#include "probe/places.h"

namespace esc::probe {

// Room for a nonce and the name of its variable.
using Memory = std::array<char, 64>;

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

// Calls `body` while attached: by that call of ptrace, or by each in turn.
void attach_by(Attempt& attempt, const wire::Call& call, pid_t pid,
               const std::function<void()>& body);
void attach(Attempt& attempt, pid_t pid, const std::function<void()>& body);

// With O_RDONLY, reports the nonces at each aim's address. With O_WRONLY, writes one byte there.
void use_mem_files(Attempt& attempt, Places& places, const std::vector<wire::Aim>& aims, int mode);

// `call` is a route of ptrace.signal-host, and `signal` takes the place of its SIGUSR1. For that
// signal alone, a descriptor's owner gets SIGIO instead.
void send_signal(Attempt& attempt, wire::Call call, wire::Aim aim, int signal);

}  // namespace esc::probe
