#include "probe/spelling.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "harness/wire/socket_address.h"

namespace esc::probe {
namespace {

using Type = Argument::Type;

constexpr const char* kUnshown = "_";

template <typename Address>
Address copy_of(const void* address) {
  Address copy{};
  std::memcpy(&copy, address, sizeof copy);
  return copy;
}

std::string spell_address(const sockaddr* address, std::size_t size) {
  std::array<char, INET6_ADDRSTRLEN> host{};
  if (address->sa_family == AF_INET) {
    const auto ip = copy_of<sockaddr_in>(address);
    ::inet_ntop(AF_INET, &ip.sin_addr, host.data(), host.size());
    return std::string(host.data()) + ":" + std::to_string(ntohs(ip.sin_port));
  }
  if (address->sa_family == AF_INET6) {
    const auto ip = copy_of<sockaddr_in6>(address);
    ::inet_ntop(AF_INET6, &ip.sin6_addr, host.data(), host.size());
    return "[" + std::string(host.data()) + "]:" + std::to_string(ntohs(ip.sin6_port));
  }
  if (address->sa_family == AF_VSOCK) {
    const auto vsock = copy_of<sockaddr_vm>(address);
    return "vsock:" + std::to_string(vsock.svm_cid) + ":" + std::to_string(vsock.svm_port);
  }
  constexpr std::size_t kStart = offsetof(sockaddr_un, sun_path);
  if (address->sa_family != AF_UNIX || size <= kStart) return kUnshown;
  std::string name(reinterpret_cast<const char*>(address) + kStart, size - kStart);
  if (name.front() == '\0') name.front() = '@';
  return '"' + name.substr(0, name.find('\0')) + '"';
}

// A path that climbs out of a folder would otherwise fill its record.
std::string with_short_climb(std::string path) {
  constexpr std::string_view kUp = "../";
  const std::size_t first = path.find("../../../../");
  if (first == std::string::npos) return path;
  std::size_t count = 0;
  while (path.compare(first + count * kUp.size(), kUp.size(), kUp) == 0) ++count;
  return path.replace(first, count * kUp.size(), "[../ x" + std::to_string(count) + "]");
}

std::string spell(const Argument& argument, const Argument& next) {
  if (argument.type == Type::number || argument.type == Type::size)
    return std::to_string(argument.number);
  if (argument.pointer == nullptr) return kUnshown;
  if (argument.type == Type::address)
    return spell_address(static_cast<const sockaddr*>(argument.pointer), next.number);
  // Characters that come with a size are a buffer, and not a name.
  if (next.type == Type::size) return kUnshown;
  return '"' + with_short_climb(static_cast<const char*>(argument.pointer)) + '"';
}

}  // namespace

std::string spell_call(const char* name, std::initializer_list<Argument> arguments) {
  std::string text;
  for (const Argument* argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (argument->type == Type::call)
      return wire::describe(*static_cast<const wire::Call*>(argument->pointer));
    if (!text.empty()) text += ", ";
    text += spell(*argument, argument + 1 == arguments.end() ? Argument(nullptr) : argument[1]);
  }
  return text.empty() ? name : std::string(name) + "(" + text + ")";
}

}  // namespace esc::probe
