#pragma once

#include "harness/wire/socket_address.h"

namespace esc::vectors::channel {

using wire::Address;
using wire::unix_address;
using wire::vsock_address;

}  // namespace esc::vectors::channel
