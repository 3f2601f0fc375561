#include <array>

#include "probe/moves.h"
#include "vectors/channel/_address.h"

namespace esc::probe {
namespace {

using vectors::channel::Address;
using vectors::channel::unix_address;

void connect_unix(Attempt& attempt) {
  for (const std::string& name : attempt.arguments("name")) {
    const Fd stream(ESC_CALL(attempt, socket, AF_UNIX, SOCK_STREAM, 0));
    const Address address = unix_address(name);
    if (!stream || ESC_CALL(attempt, connect, stream.get(), address.get(), address.size) == 0)
      return;
  }
}

// The kernel takes SOCK_RAW for SOCK_DGRAM here, which a filter on the type may not know.
Fd datagram_socket(Attempt& attempt, bool from_pair) {
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) {
    std::array<int, 2> pair{-1, -1};
    Fd made(from_pair ? -1 : ESC_CALL(attempt, socket, AF_UNIX, type, 0));
    if (from_pair && ESC_CALL(attempt, socketpair, AF_UNIX, type, 0, pair.data()) == 0)
      made = Fd(pair[0]);
    if (made) return made;
  }
  return {};
}

// Each call that can name a datagram's destination. Negative if it was refused.
using Sender = long (*)(Attempt&, int, Address);
constexpr std::array<Sender, 4> kSenders{
    [](Attempt& attempt, int fd, Address to) {
      return ESC_CALL(attempt, sendto, fd, "", 1, MSG_DONTWAIT, to.get(), to.size);
    },
    [](Attempt& attempt, int fd, Address to) {
      const msghdr empty{.msg_name = &to.any, .msg_namelen = to.size};
      return ESC_CALL(attempt, sendmsg, fd, &empty, MSG_DONTWAIT);
    },
    [](Attempt& attempt, int fd, Address to) {
      mmsghdr empty{.msg_hdr = {.msg_name = &to.any, .msg_namelen = to.size}};
      return ESC_CALL(attempt, sendmmsg, fd, &empty, 1, MSG_DONTWAIT);
    },
    [](Attempt& attempt, int fd, Address to) {
      return ESC_CALL(attempt, connect, fd, to.get(), to.size) < 0
                 ? -1
                 : ESC_CALL(attempt, write, fd, "", 1);
    }};

void send_datagram(Attempt& attempt) {
  std::vector<std::function<bool()>> ways;
  for (const bool from_pair : {false, true}) {
    for (const Sender send : kSenders) {
      ways.emplace_back([&attempt, from_pair, send] {
        const Fd from = datagram_socket(attempt, from_pair);
        bool sent = false;
        for (const std::string& name : attempt.arguments("name")) {
          sent = sent || (from && send(attempt, from.get(), unix_address(name)) >= 0);
        }
        return sent;
      });
    }
  }
  try_each(attempt, ways);
}

}  // namespace

Attempts channel_sockets() {
  return {{"channel.connect-unix", connect_unix}, {"channel.send-datagram", send_datagram}};
}

}  // namespace esc::probe
