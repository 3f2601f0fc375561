#pragma once

#include "harness/sys/result.h"

namespace esc::lab {

// No namespace isolates vsock, so the `ns` lab refuses every way to such a socket, for itself and
// all that it starts: socket(AF_VSOCK); socketcall(SYS_SOCKET), whose arguments a filter cannot
// read; and io_uring, which makes sockets with no system call.
Status deny_vsock();

}  // namespace esc::lab
