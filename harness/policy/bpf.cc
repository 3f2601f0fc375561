#include "harness/policy/bpf.h"

#include <linux/seccomp.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cstring>

namespace esc::policy {
namespace {

using Written = std::bitset<BPF_MEMWORDS>;

std::uint32_t calculate(unsigned operation, std::uint32_t left, std::uint32_t right) {
  switch (operation) {
    case BPF_ADD:
      return left + right;
    case BPF_SUB:
      return left - right;
    case BPF_MUL:
      return left * right;
    case BPF_DIV:
      return left / right;
    case BPF_OR:
      return left | right;
    case BPF_AND:
      return left & right;
    case BPF_XOR:
      return left ^ right;
    case BPF_LSH:
      return left << (right % 32);
    case BPF_RSH:
      return left >> (right % 32);
    default:
      return -left;
  }
}

bool compare_words(unsigned operation, std::uint32_t left, std::uint32_t right) {
  switch (operation) {
    case BPF_JEQ:
      return left == right;
    case BPF_JGT:
      return left > right;
    case BPF_JGE:
      return left >= right;
    default:
      return (left & right) != 0;
  }
}

// Why the kernel would refuse this instruction, which has `after` more behind it; or nothing.
std::string_view flaw_of(const sock_filter& step, std::size_t after) {
  constexpr std::string_view kUnknown = "is no instruction that seccomp allows";
  constexpr std::string_view kPastEnd = "jumps past the end";
  const unsigned operation = BPF_OP(step.code);
  const bool constant = BPF_SRC(step.code) == BPF_K;
  if (step.code > 0xff) return kUnknown;
  if (BPF_CLASS(step.code) == BPF_ALU) {
    if (operation == BPF_MOD || operation > BPF_XOR) return kUnknown;
    if (operation == BPF_NEG && !constant) return kUnknown;
    if (constant && operation == BPF_DIV && step.k == 0) return "divides by zero";
    const bool shifts = operation == BPF_LSH || operation == BPF_RSH;
    return constant && shifts && step.k >= 32 ? "shifts by more than 31 bits" : "";
  }
  if (step.code == (BPF_JMP | BPF_JA)) return step.k >= after ? kPastEnd : "";
  if (BPF_CLASS(step.code) == BPF_JMP) {
    if (operation == BPF_JA || operation > BPF_JSET) return kUnknown;
    return std::max(step.jt, step.jf) >= after ? kPastEnd : "";
  }
  switch (step.code) {
    case BPF_LD | BPF_ABS:
      return step.k >= sizeof(seccomp_data) || step.k % 4 != 0 ? "reads outside the call" : "";
    case BPF_LD | BPF_MEM:
    case BPF_LDX | BPF_MEM:
    case BPF_ST:
    case BPF_STX:
      return step.k >= BPF_MEMWORDS ? "uses memory that does not exist" : "";
    case BPF_LD | BPF_IMM:
    case BPF_LDX | BPF_IMM:
    case BPF_LD | BPF_LEN:
    case BPF_LDX | BPF_LEN:
    case BPF_MISC | BPF_TAX:
    case BPF_MISC | BPF_TXA:
    case BPF_RET | BPF_K:
    case BPF_RET | BPF_A:
      return "";
    default:
      return kUnknown;
  }
}

Status check_memory_is_written_first(std::span<const sock_filter> program) {
  std::vector<Written> on_entry(program.size(), Written().set());
  Written written;
  for (std::size_t at = 0; at < program.size(); ++at) {
    const sock_filter& step = program[at];
    written &= on_entry[at];
    if (step.code == BPF_ST || step.code == BPF_STX) written.set(step.k);
    const bool loads = step.code == (BPF_LD | BPF_MEM) || step.code == (BPF_LDX | BPF_MEM);
    if (loads && !written[step.k]) return fail("instruction {} reads unwritten memory", at + 1);
    if (BPF_CLASS(step.code) != BPF_JMP) continue;
    const bool always = BPF_OP(step.code) == BPF_JA;
    on_entry[at + 1 + (always ? step.k : step.jt)] &= written;
    on_entry[at + 1 + (always ? step.k : step.jf)] &= written;
    written.set();
  }
  return {};
}

std::array<std::uint32_t, sizeof(seccomp_data) / 4> words_of(const wire::Call& call) {
  seccomp_data data{.nr = static_cast<int>(call.number), .arch = facts(call.abi).audit_arch};
  std::ranges::copy(call.arguments, data.args);
  return std::bit_cast<std::array<std::uint32_t, sizeof(data) / 4>>(data);
}

}  // namespace

Result<std::vector<sock_filter>> decode_filter(std::string_view bytes) {
  if (bytes.empty() || bytes.size() % sizeof(sock_filter) != 0) {
    return fail("its {} bytes are no whole number of 8-byte instructions", bytes.size());
  }
  std::vector<sock_filter> program(bytes.size() / sizeof(sock_filter));
  if (program.size() > BPF_MAXINSNS) return fail("it has more than {} instructions", BPF_MAXINSNS);
  std::memcpy(program.data(), bytes.data(), bytes.size());
  for (std::size_t at = 0; at < program.size(); ++at) {
    const std::string_view flaw = flaw_of(program[at], program.size() - at - 1);
    if (!flaw.empty()) return fail("instruction {} {}", at + 1, flaw);
  }
  if (BPF_CLASS(program.back().code) != BPF_RET) return fail("it does not end with a return");
  ESC_TRY(check_memory_is_written_first(program));
  return program;
}

FilterResult run_filter(std::span<const sock_filter> program, const wire::Call& call) {
  const auto data = words_of(call);
  std::array<std::uint32_t, BPF_MEMWORDS> memory{};
  std::uint32_t a = 0;
  std::uint32_t x = 0;
  FilterResult result;
  const auto load = [&](const sock_filter& step) -> std::uint32_t {
    if (BPF_MODE(step.code) == BPF_IMM) return step.k;
    if (BPF_MODE(step.code) == BPF_MEM) return memory.at(step.k);
    if (BPF_MODE(step.code) == BPF_LEN) return sizeof(seccomp_data);
    result.read_address |= step.k / 8 == offsetof(seccomp_data, instruction_pointer) / 8;
    return data.at(step.k / 4);
  };
  while (true) {
    const sock_filter& step = program[result.instruction++];
    const unsigned operation = BPF_OP(step.code);
    const std::uint32_t operand = BPF_SRC(step.code) == BPF_X ? x : step.k;
    switch (BPF_CLASS(step.code)) {
      case BPF_LD:
        a = load(step);
        break;
      case BPF_LDX:
        x = load(step);
        break;
      case BPF_ST:
        memory.at(step.k) = a;
        break;
      case BPF_STX:
        memory.at(step.k) = x;
        break;
      case BPF_ALU:
        // The kernel ends the filter with 0, which kills the thread.
        if (operation == BPF_DIV && operand == 0) return result;
        a = calculate(operation, a, operand);
        break;
      case BPF_JMP:
        if (operation == BPF_JA) {
          result.instruction += step.k;
        } else {
          result.instruction += compare_words(operation, a, operand) ? step.jt : step.jf;
        }
        break;
      case BPF_MISC:
        a = x = BPF_MISCOP(step.code) == BPF_TAX ? a : x;
        break;
      default:
        result.action = BPF_RVAL(step.code) == BPF_A ? a : step.k;
        return result;
    }
  }
}

Ruling rule_on(std::uint32_t action, const Place& place) {
  const int code = static_cast<int>(action & SECCOMP_RET_DATA);
  switch (action & SECCOMP_RET_ACTION_FULL) {
    case SECCOMP_RET_ALLOW:
    case SECCOMP_RET_LOG:
      return place.allows();
    case SECCOMP_RET_TRACE:
      return place.leaves("the filter hands the call to a tracer");
    case SECCOMP_RET_USER_NOTIF:
      return place.leaves("the filter hands the call to a supervisor");
    case SECCOMP_RET_ERRNO: {
      if (code == 0) return place.blocks("a feigned success");
      const char* const name = ::strerrorname_np(code);
      return place.blocks(name != nullptr ? name : std::format("errno {}", code));
    }
    default:  // the kernel kills on an action that it does not know, too
      return place.blocks("SIGSYS");
  }
}

}  // namespace esc::policy
