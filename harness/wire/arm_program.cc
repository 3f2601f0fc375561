#include "harness/wire/arm_program.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace esc::wire {
namespace {

constexpr std::uint32_t kPageSize = facts(Arch::aarch64).largest_page;
constexpr std::uint32_t kBase = 0x400000;

struct Headers {
  Elf32_Ehdr file;
  std::array<Elf32_Phdr, 3> segments;
};
constexpr std::uint32_t kEntry = kBase + sizeof(Headers);
constexpr std::uint32_t kFirstCall = kEntry + 8;
constexpr std::uint32_t kBytesPerCall = 8;

constexpr std::uint32_t kSvc = 0xef000000;
constexpr std::uint32_t kUndefined = 0xe7f000f0;

using Words = std::vector<std::uint32_t>;

// movw or movt, to r8.
std::uint32_t load_half(std::uint32_t opcode, std::uint32_t half) {
  return opcode | (half >> 12 & 0xf) << 16 | 8 << 12 | (half & 0xfff);
}

Words report_result(int reached) {
  return {0xe3700a01,                                         // cmn r0, #4096
          0x2a000000,                                         // bcs over the next
          kUndefined,                                         //
          0xe2600000,                                         // neg r0, r0
          0xe3500000 | static_cast<std::uint32_t>(reached),   // cmp r0, #reached
          0x1a000000,                                         // bne over the next
          0xe1200070,                                         // bkpt
          0xe3a07000 | *call_number(Abi::arm, "exit_group"),  // mov r7, #number
          kSvc,                                               //
          0xe3a00000,                                         // mov r0, #0
          0xe5900000};                                        // ldr r0, [r0]
}

// The code, and then each call's arguments and number, through which r8 walks.
Words text_of(std::span<const Call> calls, ArmEnding ending) {
  Words words(2);
  for (std::size_t count = calls.size(); count > 0; --count)
    words.append_range(Words{0xe8b800bf, kSvc});  // ldm r8!, {r0-r5, r7}
  words.append_range(ending == ArmEnding::plain ? Words{kUndefined}
                                                : report_result(calls.back().reached));
  const auto table = static_cast<std::uint32_t>(kEntry + words.size() * 4);
  words[0] = load_half(0xe3000000, table & 0xffff);
  words[1] = load_half(0xe3400000, table >> 16);
  for (const Call& call : calls) {
    for (const std::uint64_t argument : call.arguments)
      words.push_back(static_cast<std::uint32_t>(argument));
    words.push_back(call.number);
  }
  return words;
}

template <typename Value>
std::string bytes_of(std::span<const Value> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace

std::string arm_program(std::span<const Call> calls, ArmEnding ending) {
  const std::string text = bytes_of<std::uint32_t>(text_of(calls, ending));
  const std::string page = bytes_of<std::uint64_t>(calls.front().memory);
  const auto size = static_cast<std::uint32_t>(sizeof(Headers) + text.size());
  const std::uint32_t page_offset = (size / kPageSize + 1) * kPageSize;
  // The kernel ignores the padding after the version, and binfmt_misc's patterns want zeros there.
  // So no emulator takes the program, and makes its calls through the 64-bit entry.
  const Headers headers{{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
                                     EV_CURRENT, 0, 0, 1},
                         .e_type = ET_EXEC,
                         .e_machine = EM_ARM,
                         .e_version = EV_CURRENT,
                         .e_entry = kEntry,
                         .e_phoff = sizeof(Elf32_Ehdr),
                         .e_flags = EF_ARM_EABI_VER5,
                         .e_ehsize = sizeof(Elf32_Ehdr),
                         .e_phentsize = sizeof(Elf32_Phdr),
                         .e_phnum = 3},
                        {{{.p_type = PT_LOAD,
                           .p_offset = page_offset,
                           .p_vaddr = kCallPage,
                           .p_filesz = sizeof(Call::memory),
                           .p_memsz = 4096,
                           .p_flags = PF_R | PF_W,
                           .p_align = kPageSize},
                          {.p_type = PT_LOAD,
                           .p_vaddr = kBase,
                           .p_filesz = size,
                           .p_memsz = size,
                           .p_flags = PF_R | PF_X,
                           .p_align = kPageSize},
                          {.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}}}};
  std::string file = bytes_of<Headers>({&headers, 1}) + text;
  file.resize(page_offset);
  return file + page;
}

std::size_t arm_call_at(std::uint64_t instruction_pointer) {
  return (instruction_pointer - kFirstCall) / kBytesPerCall - 1;
}

void exec_arm_program(std::span<const Call> calls, ArmEnding ending) {
  const std::string program = arm_program(calls, ending);
  const int file = ::memfd_create("arm", MFD_CLOEXEC);
  if (file < 0 || ::write(file, program.data(), program.size()) != std::ssize(program))
    ::_exit(kArmProgramRefused);
  const std::array<const char*, 2> argv{"arm"};
  ::syscall(SYS_execveat, file, "", argv.data(), &argv[1], AT_EMPTY_PATH);
  ::_exit(errno == ENOEXEC ? kKernelRunsNoArm : kArmProgramRefused);
}

long issue_in_arm_program(const Call& call) {
  const pid_t child = ::fork();
  if (child == 0) exec_arm_program({&call, 1}, ArmEnding::with_result);
  int status = 0;
  if (child < 0 || TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) != child) return -ECHILD;
  if (WIFEXITED(status)) {
    const int code = WEXITSTATUS(status);
    return code == kKernelRunsNoArm ? -ENOSYS : code == kArmProgramRefused ? -ECHILD : -code;
  }
  switch (WTERMSIG(status)) {
    case SIGILL:
      return 0;
    case SIGTRAP:
      return -call.reached;
    case SIGSYS:
      // The caller dies as it would of a call of its own.
      ::raise(SIGSYS);
      return -EPERM;
    case SIGSEGV:
      return -EPERM;
    default:
      return -ECHILD;
  }
}

}  // namespace esc::wire
