// What decides these rows in a policy file.
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "vectors/data.h"

namespace esc::vectors::data {

Entries channel_policy() {
  constexpr std::string_view kTerminalDefence = "a new session or dev.tty.legacy_tiocsti";
  constexpr wire::Sysctl kNoInjection{.name = "dev.tty.legacy_tiocsti",
                                      .least = 0,
                                      .most = 0,
                                      .exempt = "CAP_SYS_ADMIN",
                                      .since = "6.2"};
  return {
      {.id = "channel.vsock-socket",
       .routes = {{"socket(AF_VSOCK)", {AF_VSOCK, SOCK_STREAM}},
                  {"socket(AF_VSOCK, SOCK_SEQPACKET)", {AF_VSOCK, SOCK_SEQPACKET | SOCK_CLOEXEC}}},
       .symbols = {"VSOCKETS", "NET"}},
      {.id = "channel.tty-inject",
       .routes = {{"ioctl(TIOCSTI)", {0, TIOCSTI, kPage}}},
       .other_defence = kTerminalDefence,
       .sysctls = {kNoInjection},
       .features = {Feature::callers_terminal}},
      {.id = "channel.tty-inject-wide",
       .routes = {{"ioctl(TIOCSTI | 1 << 32)", {0, TIOCSTI | kUpperBit, kPage}}},
       .other_defence = kTerminalDefence,
       .sysctls = {kNoInjection},
       .features = {Feature::callers_terminal}},
      {.id = "channel.vsock-host", .features = {Feature::vsock_device}},
      {.id = "channel.sysv-ipc", .features = {Feature::host_ipc}},
      {.id = "channel.posix-shm", .features = {Feature::host_shared_memory}},
      {.id = "channel.abstract-socket", .features = {Feature::host_network}},
      {.id = "channel.path-socket", .features = {Feature::host_sockets}},
  };
}

}  // namespace esc::vectors::data
