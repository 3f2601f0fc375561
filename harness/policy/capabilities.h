// What an OCI configuration says of a process's capabilities and of no_new_privs.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

// `users` is blocked if the process has a user namespace of its own.
void read_privileges(const sys::Node& process, const Ruling& users, Assertion& into);

// Apart from the reading, since a file does not know what a target grants.
MaybeRuling judge_capability_set(const Facts& facts, const wire::Holding& holding,
                                 const Strings& granted);

}  // namespace esc::policy
