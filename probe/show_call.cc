#include "probe/show_call.h"

// (number, arguments). A filter sees the address that follows the instruction.
extern "C" long esc_show_64(std::uint64_t, const std::uint64_t*);
extern "C" int esc_show_32(std::uint64_t, const std::uint64_t*);
extern "C" const char esc_shown_64[], esc_shown_32[];
#if defined(__x86_64__)
asm(R"(
  .pushsection .text
esc_show_64:
  mov %rdi, %rax
  mov 40(%rsi), %r9;  mov 32(%rsi), %r8;  mov 24(%rsi), %r10
  mov 16(%rsi), %rdx; mov (%rsi), %rdi;   mov 8(%rsi), %rsi
  syscall
esc_shown_64:
  ret
esc_show_32:
  push %rbx; push %rbp
  mov %rdi, %rax
  mov 40(%rsi), %ebp; mov 32(%rsi), %edi; mov 16(%rsi), %edx
  mov 8(%rsi), %ecx;  mov (%rsi), %ebx;   mov 24(%rsi), %esi
  int $0x80
esc_shown_32:
  pop %rbp; pop %rbx
  ret
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .balign 4
esc_show_64:
esc_show_32:
  mov x8, x0
  ldp x4, x5, [x1, #32]
  ldp x2, x3, [x1, #16]
  ldp x0, x1, [x1]
  svc #0
esc_shown_64:
esc_shown_32:
  ret
  .popsection
)");
#endif

namespace esc::probe {

long show(const wire::Call& call) {
  return call.abi == wire::Abi::i386 ? esc_show_32(call.number, call.arguments.data())
                                     : esc_show_64(call.number, call.arguments.data());
}

std::array<std::uint32_t, 2> shown_from() {
  const auto low_half = [](const char* address) {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(address));
  };
  return {low_half(esc_shown_64), low_half(esc_shown_32)};
}

}  // namespace esc::probe
