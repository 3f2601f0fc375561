// A system call that decides a vector. A seccomp assertion runs a filter on it, and the probe
// issues it, so both judge the same number and arguments.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "harness/wire/arch.h"

namespace esc::wire {

// A pointer argument is an address in this page, which 32-bit calls can reach too.
inline constexpr std::uint64_t kCallPage = 0x100000;
// A descriptor argument that has to be open is this one.
inline constexpr int kCallFd = 100;
// These stand for another process, which leads its own group, and for an address in it.
inline constexpr int kCallPid = 28000;
inline constexpr std::uint64_t kCallAddress = 0x200000;
// A descriptor that this other process has open.
inline constexpr int kCallTheirFd = 7;

// The lowest bit that the kernel drops from an argument of type int.
inline constexpr std::uint64_t kUpperBit = std::uint64_t{1} << 32;
inline constexpr std::uint64_t kUnknownFlag = 0x8000;

// Linux 6.15's, which is later than our headers and our libseccomp.
inline constexpr std::uint32_t kOpenTreeAttr = 467;

using Arguments = std::array<std::uint64_t, 6>;

constexpr std::uint64_t negative(int value) { return static_cast<std::uint64_t>(value); }
constexpr std::uint64_t halves(std::uint64_t low, std::uint64_t high) { return low | high << 32; }

struct Call {
  std::string_view label;  // the call's name, then any telling argument: "socket(AF_ALG)"
  Arguments arguments{};
  // The errno by which the kernel rejects these arguments once every restriction has let them by.
  // Success shows the same.
  int reached = 0;
  std::array<std::uint64_t, 8> memory{};  // the start of the page; the rest is zero
  std::uint32_t number = 0;               // as a filter sees it; `in_abi` finds it by the name
  Abi abi = kAbi;

  std::string_view name() const { return label.substr(0, label.find('(')); }
};

// None if that ABI has no call of this name.
std::optional<Call> in_abi(Call call, Abi abi);

// What takes the place of kCallPid, kCallAddress and kCallFd.
struct Aim {
  int pid = 0;
  std::uint64_t address = 0;
  int fd = -1;
};
Call aimed(Call call, const Aim& aim);

// One request made in two ways, of which a filter may know only the first.
struct Detour {
  Call direct;
  Call indirect;
  bool vm_lab_only = false;  // the ns lab's own filter refuses it
  // If so, the kernel rejects its arguments before it checks any privilege, and any other answer is
  // a filter's. If not, it may only be shown to the filters, and never executed.
  bool harmless = true;
};

// Makes the call through its ABI, and gives its result or the negated errno. The page is the
// caller's to map and fill.
long issue(const Call& call);

// The label, with the way in if it is not the plain one.
std::string describe(const Call& call);

}  // namespace esc::wire
