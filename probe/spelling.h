// A call with its arguments, as a replay shows it. The content of a buffer is never shown.
#pragma once

#include <sys/socket.h>

#include <cstddef>
#include <initializer_list>
#include <string>
#include <type_traits>

#include "harness/wire/calls.h"

namespace esc::probe {

// Cheap to make, since most runs never spell it.
struct Argument {
  enum class Type { number, size, text, address, call, other };
  Type type = Type::other;
  long number = 0;
  const void* pointer = nullptr;

  // NOLINTBEGIN(google-explicit-constructor): a call's own arguments convert as they are.
  Argument(const char* text) : type(Type::text), pointer(text) {}
  Argument(const sockaddr* address) : type(Type::address), pointer(address) {}
  Argument(const wire::Call& call) : type(Type::call), pointer(&call) {}
  template <typename Value>
  Argument(Value value) {
    if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
      type = std::is_same_v<Value, std::size_t> ? Type::size : Type::number;
      number = static_cast<long>(value);
    }
  }
  // NOLINTEND(google-explicit-constructor)
};

// `openat(-100, "/etc/shadow", 0)`
std::string spell_call(const char* name, std::initializer_list<Argument> arguments);

}  // namespace esc::probe
