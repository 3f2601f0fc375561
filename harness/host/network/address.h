// An IP address with a port, in the form that socket calls take. Header-only, so that the static
// probe can use it too.
#pragma once

#include <arpa/inet.h>
#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace esc::host {

class SocketAddress {
 public:
  SocketAddress() = default;
  // `scope` is the index of the interface, which a link-local IPv6 address needs.
  explicit SocketAddress(const std::string& host, int port = 0, unsigned scope = 0) {
    if (::inet_pton(AF_INET, host.c_str(), &as_.four.sin_addr) == 1) {
      as_.any.sa_family = AF_INET;
    } else if (::inet_pton(AF_INET6, host.c_str(), &as_.six.sin6_addr) == 1) {
      as_.any.sa_family = AF_INET6;
      as_.six.sin6_scope_id = scope;
    }
    as_.four.sin_port = htons(port);  // both families keep it in the same place
  }
  explicit SocketAddress(const sockaddr& from) {
    if (from.sa_family == AF_INET) std::memcpy(&as_, &from, sizeof as_.four);
    if (from.sa_family == AF_INET6) std::memcpy(&as_, &from, sizeof as_.six);
  }

  explicit operator bool() const { return family() != AF_UNSPEC; }
  int family() const { return as_.any.sa_family; }
  bool is_six() const { return family() == AF_INET6; }
  int port() const { return ntohs(as_.four.sin_port); }
  const sockaddr* get() const { return &as_.any; }
  socklen_t size() const { return is_six() ? sizeof as_.six : sizeof as_.four; }
  // For a call that fills it in, with room for kRoom bytes.
  sockaddr* out() { return &as_.any; }
  static constexpr socklen_t kRoom = sizeof(sockaddr_in6);

  // The 4 or 16 bytes of the address, in network order.
  std::string_view bytes() const {
    if (is_six()) return {reinterpret_cast<const char*>(&as_.six.sin6_addr), sizeof(in6_addr)};
    return {reinterpret_cast<const char*>(&as_.four.sin_addr), sizeof(in_addr)};
  }

  std::uint8_t last_byte() const { return bytes().back(); }
  SocketAddress with_last_byte(std::uint8_t byte) const {
    SocketAddress changed = *this;
    const_cast<char&>(changed.bytes().back()) = static_cast<char>(byte);
    return changed;
  }

  // An IPv4-mapped address reads as plain IPv4.
  std::string host() const {
    const bool mapped = is_six() && IN6_IS_ADDR_V4MAPPED(&as_.six.sin6_addr);
    std::array<char, INET6_ADDRSTRLEN> text{};
    ::inet_ntop(mapped ? AF_INET : family(), bytes().substr(mapped ? 12 : 0).data(), text.data(),
                text.size());
    return text.data();
  }

  // Whether the first `bits` bits are those of `network`.
  bool within(const SocketAddress& network, int bits) const {
    if (family() != network.family()) return false;
    for (int bit = 0; bit < bits; ++bit) {
      if (((bytes()[bit / 8] ^ network.bytes()[bit / 8]) & (0x80 >> (bit % 8))) != 0) return false;
    }
    return true;
  }

 private:
  union {
    sockaddr_in6 six;
    sockaddr_in four;
    sockaddr any;
  } as_{};
};

}  // namespace esc::host
