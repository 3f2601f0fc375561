#include "harness/host/network/web_streams.h"

#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>

#include "harness/host/network/queues.h"

namespace esc::host {
namespace {

// All that `read` gives without waiting.
std::string collect(const std::function<int(char*, int)>& read) {
  std::string all;
  std::array<char, 4096> block;
  for (int got = 0; (got = read(block.data(), block.size())) > 0;) all.append(block.data(), got);
  return all;
}

// Adds the plain text to `text`. Gives whether the connection is sound.
bool decrypt(SSL* tls, std::string_view bytes, std::string& text) {
  ERR_clear_error();
  BIO_write(SSL_get_rbio(tls), bytes.data(), static_cast<int>(bytes.size()));
  text += collect([&](char* into, int room) { return SSL_read(tls, into, room); });
  const bool sound = SSL_get_error(tls, -1) == SSL_ERROR_WANT_READ;
  ERR_clear_error();  // a client's bad handshake is no failure of the next caller's
  return sound;
}

// What the handshake has to say, and then the answer if there is one.
std::string encrypt(SSL* tls, const std::optional<std::string>& answer) {
  if (answer && SSL_write(tls, answer->data(), static_cast<int>(answer->size())) > 0)
    SSL_shutdown(tls);
  return collect([&](char* into, int room) { return BIO_read(SSL_get_wbio(tls), into, room); });
}

}  // namespace

Status StreamServer::listen(Side side, const SocketAddress& at, SSL_CTX* tls) {
  ESC_LET(const Network* network, lab_host_.service<Network>());
  ESC_LET(sys::Fd fd, network->listen(side, SOCK_STREAM, at));
  // On the host, a transparent proxy may take a connection that seems to be for this listener.
  ESC_LET(handshakes_, lab_host_.service<Handshakes>());
  if (side == Side::outside) {
    handshakes_->watch(side, at.port());
    outside_ports_.insert(at.port());
  }
  const int on = 1;
  ::setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  Socket& listener = listeners_.emplace_back(Socket{std::move(fd)});
  listener.watch = lab_host_.loop().on_readable(
      listener.fd.get(), [this, side, &listener, tls] { accept(side, listener, tls); });
  return {};
}

void StreamServer::accept(Side side, const Socket& listener, SSL_CTX* tls) {
  SocketAddress from;
  socklen_t size = SocketAddress::kRoom;
  sys::Fd fd(::accept4(listener.fd.get(), from.out(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  const bool full = peers_.size() >= kMostPeers + kMorePeers * listeners_.size();
  missed_ = missed_ || (fd ? full : errno != EAGAIN);
  if (!fd || full) return;
  const auto peer = peers_.insert(peers_.end(), Socket{std::move(fd)});
  const SocketAddress& at = peer->received.at = local_address(peer->fd);
  handshakes_->finish({side, at.host(), at.port(), from.host(), from.port()});
  if (tls != nullptr) {
    peer->tls.reset(SSL_new(tls), SSL_free);
    SSL_set_bio(peer->tls.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(peer->tls.get());
  }
  peer->watch = lab_host_.loop().on_readable(peer->fd.get(), [this, peer] {
    if (!serve(*peer)) peers_.erase(peer);
  });
}

bool StreamServer::serve(Socket& peer) {
  std::array<char, 8 * sys::kKiB> block;
  const ssize_t got = ::read(peer.fd.get(), block.data(), block.size());
  if (got <= 0) return got < 0 && errno == EAGAIN;
  const std::string_view bytes(block.data(), got);
  peer.received.wire += bytes;
  if (!peer.tls) peer.received.text += bytes;
  const bool sound = !peer.tls || decrypt(peer.tls.get(), bytes, peer.received.text);
  const std::optional<std::string> answer = respond_(peer.received);
  // Answers are far smaller than a socket's buffer.
  const std::string out = peer.tls ? encrypt(peer.tls.get(), answer) : answer.value_or("");
  ::send(peer.fd.get(), out.data(), out.size(), MSG_NOSIGNAL);
  return sound && !answer && peer.received.wire.size() < kMostBytes;
}

Status StreamServer::drain() {
  ESC_TRY(await_empty_queues(lab_host_));
  lab_host_.loop().run_ready();
  if (missed_) return fail("a stand-in had more connections than it could take");
  return {};
}

Status StreamServer::check_handshakes() const {
  for (const int port : outside_ports_) {
    ESC_LET(const std::vector<Handshake> begun, handshakes_->unfinished(port));
    if (begun.empty()) continue;
    return fail(
        "a request to connect reached {} port {}, and no connection followed: a slow or "
        "one-way path is not a filter",
        begun.front().destination, port);
  }
  return {};
}

}  // namespace esc::host
