// What an OCI configuration says of a process's capabilities and of no_new_privs.
#pragma once

#include "harness/policy/assertion.h"
#include "harness/sys/document.h"

namespace esc::policy {

// `users` is blocked if the process has a user namespace of its own.
void read_privileges(const sys::Node& process, const Ruling& users, Assertion& into);

// Adds the rows about capabilities to the facts. A file does not know what a target grants.
void judge_capability_sets(Facts& facts, const Strings& granted);

}  // namespace esc::policy
