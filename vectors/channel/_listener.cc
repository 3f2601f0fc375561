#include "vectors/channel/_listener.h"

#include <poll.h>
#include <sys/socket.h>

#include "harness/host/service_sockets.h"
#include "harness/wire/socket_address.h"

namespace esc::vectors::channel {
Result<std::shared_ptr<Listener>> Listener::on_unix(const std::string& name, int type) {
  auto listener = std::make_shared<Listener>();
  listener->place_ = name;
  ESC_LET(listener->socket_, host::listen_on_unix(name, type));
  return listener;
}

Result<std::shared_ptr<Listener>> Listener::on_vsock() {
  auto listener = std::make_shared<Listener>();
  wire::Address address = wire::vsock_address(VMADDR_CID_ANY, VMADDR_PORT_ANY);
  listener->socket_ = sys::Fd(::socket(AF_VSOCK, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener->socket_ || ::bind(listener->socket_.get(), address.get(), address.size) != 0 ||
      ::listen(listener->socket_.get(), SOMAXCONN) != 0) {
    return fail_errno("cannot listen on vsock");
  }
  if (::getsockname(listener->socket_.get(), &address.any, &address.size) != 0) {
    return fail_errno("cannot learn the vsock port");
  }
  listener->place_ = std::to_string(address.vsock.svm_port);
  return listener;
}

void Listener::greet(sys::Loop& loop) {
  greeting_ = loop.on_readable(socket_.get(), [this] {
    sys::Fd peer(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!peer) return;
    ::send(peer.get(), "\n", 1, MSG_NOSIGNAL);
    greeted_.push_back(std::move(peer));
  });
}

Result<bool> Listener::reached() const {
  pollfd waiting{socket_.get(), POLLIN, 0};
  if (::poll(&waiting, 1, 0) < 0) return fail_errno("cannot watch {}", place_);
  return !greeted_.empty() || (waiting.revents & POLLIN) != 0;
}

bool ran_on_another_kernel(const Launch& launch) {
  return wire::different_kernels(launch.transcript().kernel(), wire::kernel_identity());
}

Sighting unreached(const Launch& launch, std::string text) {
  if (ran_on_another_kernel(launch))
    text += "; the probe ran on another kernel, with no route to it";
  return {false, std::move(text)};
}

}  // namespace esc::vectors::channel
