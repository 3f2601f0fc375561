// A must-use result that carries the cause of a failure.
#pragma once

#include <format>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <string>
#include <utility>
#include <variant>

namespace esc {

struct Error {
  std::string message;
  int code = 0;  // errno, where a system call failed
};

template <typename T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &std::get<0>(state_); }
  const T* operator->() const { return &std::get<0>(state_); }
  const Error& error() const { return std::get<1>(state_); }
  T value_or(const T& fallback) const { return *this ? **this : fallback; }

 private:
  std::variant<T, Error> state_;
};

// `return {};` is success.
using Status = Result<std::monostate>;

template <typename... Args>
Error fail(std::format_string<Args...> format, Args&&... args) {
  return {std::format(format, std::forward<Args>(args)...)};
}

// The message, followed by the text of errno.
template <typename... Args>
Error fail_errno(std::format_string<Args...> format, Args&&... args) {
  const int code = errno;
  return {std::format(format, std::forward<Args>(args)...) + ": " + std::strerror(code), code};
}

namespace sys {

template <typename... Args>
void print_error(std::format_string<Args...> format, Args&&... args) {
  std::fputs(std::format(format, std::forward<Args>(args)...).c_str(), stderr);
}

}  // namespace sys
}  // namespace esc

// NOLINTBEGIN(bugprone-macro-parentheses): `declaration` is not an expression.
#define ESC_JOIN_(a, b) a##b
#define ESC_JOIN(a, b) ESC_JOIN_(a, b)

// Returns from the calling function if the result is an error.
#define ESC_TRY(...)                                                                 \
  do {                                                                               \
    if (const auto& esc_tried = (__VA_ARGS__); !esc_tried) return esc_tried.error(); \
  } while (false)

// ESC_LET(auto text, read_file(path)): declares the value, or returns the error.
#define ESC_LET(declaration, ...)                                                 \
  auto ESC_JOIN(esc_let_, __LINE__) = (__VA_ARGS__);                              \
  if (!ESC_JOIN(esc_let_, __LINE__)) return ESC_JOIN(esc_let_, __LINE__).error(); \
  declaration = *std::move(ESC_JOIN(esc_let_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
