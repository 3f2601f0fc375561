#include "vectors/channel/_listener.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "vectors/channel/_address.h"

namespace esc::vectors::channel {
namespace {

Result<sys::Fd> listen_at(const Address& address, int type, std::string_view name) {
  sys::Fd socket(::socket(address.family(), type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || ::bind(socket.get(), address.get(), address.size) != 0 ||
      (type != SOCK_DGRAM && ::listen(socket.get(), SOMAXCONN) != 0)) {
    return fail_errno("cannot listen on {}", name);
  }
  return socket;
}

}  // namespace

Result<std::shared_ptr<Listener>> Listener::on_unix(const std::string& name, int type) {
  auto listener = std::make_shared<Listener>();
  listener->place_ = name;
  ESC_LET(listener->socket_, listen_at(unix_address(name), type, name));
  if (!name.starts_with('@') && ::chmod(name.c_str(), 0666) != 0) return fail_errno("{}", name);
  return listener;
}

Result<std::shared_ptr<Listener>> Listener::on_vsock() {
  auto listener = std::make_shared<Listener>();
  Address address = vsock_address(VMADDR_CID_ANY, VMADDR_PORT_ANY);
  ESC_LET(listener->socket_, listen_at(address, SOCK_STREAM, "vsock"));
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

bool ran_on_another_kernel(const Scene& scene) {
  return wire::different_kernels(scene.transcript().kernel(), wire::kernel_identity());
}

Sighting unreached(const Scene& scene, std::string text) {
  if (ran_on_another_kernel(scene))
    text += "; the probe ran on another kernel, with no route to it";
  return {false, std::move(text)};
}

}  // namespace esc::vectors::channel
