// What an assertion says of a filter is what the kernel does under it.
//
// No call here runs: beneath the filter under test lies one that answers every call with a marker
// errno. Of two errnos the kernel takes the newer filter's, so the marker shows that it let the
// call by. Should that ever fail, the calls reach a lab and not the machine: CTest starts this
// program through `escapement exec`, and it runs nowhere else.
#include <gtest/gtest.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <format>
#include <iostream>

#include <algorithm>
#include <random>

#include "harness/model/lab_paths.h"
#include "harness/policy/bpf.h"
#include "harness/policy/read.h"
#include "harness/policy/seccomp_compile.h"
#include "vectors/requirements.h"

namespace esc::policy {
namespace {

using Program = std::vector<sock_filter>;

constexpr int kRounds = 250;
constexpr int kMarker = 4000;
constexpr int kNotLoaded = 3;
const std::string kLetBy = "let by";

bool install(Program program) {
  const sock_fprog whole{static_cast<unsigned short>(program.size()), program.data()};
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &whole) == 0;
}

// Lets the child install a filter and leave.
Program with_way_out(const Program& rest) {
  Program program{BPF_STMT(BPF_LD | BPF_ABS, offsetof(seccomp_data, arch)),
                  BPF_JUMP(BPF_JMP | BPF_JEQ, facts(wire::kAbi).audit_arch, 0, 4),
                  BPF_STMT(BPF_LD | BPF_ABS, offsetof(seccomp_data, nr)),
                  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_seccomp, 1, 0),
                  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 0, 1),
                  BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
  program.insert(program.end(), rest.begin(), rest.end());
  return program;
}

// What happens to each call, in the words of a refusal; nothing if the kernel refuses the filter.
std::optional<Strings> ask_kernel(const Program& program, const std::vector<wire::Call>& calls) {
  struct Shared {
    std::size_t done;
    std::array<long, 512> results;
  };
  static auto* const shared = static_cast<Shared*>(
      ::mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  Strings answers;
  while (answers.size() < calls.size()) {
    shared->done = answers.size();
    const pid_t child = ::fork();
    if (child == 0) {
      ::prctl(PR_SET_DUMPABLE, 0);
      ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      if (!install(with_way_out({BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | kMarker)})) ||
          !install(program)) {
        ::_exit(kNotLoaded);
      }
      for (; shared->done < calls.size(); ++shared->done) {
        shared->results.at(shared->done) = wire::issue(calls[shared->done]);
      }
      ::_exit(0);
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == kNotLoaded) return std::nullopt;
    while (answers.size() < shared->done) {
      const int code = static_cast<int>(-shared->results.at(answers.size()));
      const char* const name = code == 0 ? "a feigned success" : ::strerrorname_np(code);
      answers.push_back(code == kMarker ? kLetBy : name ? name : std::format("errno {}", code));
    }
    if (WIFSIGNALED(status))
      answers.push_back(std::string("SIG") + ::sigabbrev_np(WTERMSIG(status)));
  }
  return answers;
}

class KernelAgreement : public testing::Test {
 protected:
  void SetUp() override {
    calls_ = wire::all_calls(vectors::requirements());
    // The filters here would refuse to start the program that makes such a call.
    std::erase_if(calls_, [](const wire::Call& call) { return call.abi == wire::Abi::arm; });
    if (wire::kArch != wire::Arch::x86_64) return;
    const Program allow{BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    const auto answers = ask_kernel(allow, {*wire::in_abi({"getpid"}, wire::Abi::i386)});
    ASSERT_TRUE(answers);
    if (answers->front() == kLetBy) return;
    std::cout << std::format("this kernel has no 32-bit entry, so those calls are left out\n");
    std::erase_if(calls_, [](const wire::Call& call) { return call.abi == wire::Abi::i386; });
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }
  template <typename T>
  T any_of(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  std::string action(std::string_view key, std::string_view errno_key) {
    const Strings actions = sys::split(
        "ALLOW ALLOW ALLOW ALLOW ERRNO ERRNO ERRNO ERRNO ERRNO LOG TRAP KILL KILL_PROCESS TRACE");
    const std::string text = std::format(R"("{}": "SCMP_ACT_{}")", key, any_of(actions));
    return below(2) == 0 ? text : std::format(R"({}, "{}": {})", text, errno_key, below(40));
  }

  // Near the call's real argument, so that both branches are taken.
  std::string condition(const wire::Call& call) {
    const std::size_t index = below(3) == 0 ? below(6) : 0;
    const std::uint64_t real = call.arguments.at(index);
    const auto near = [&] {
      return any_of<std::uint64_t>(
          {real, real, real + 1, real - 1, 0, UINT32_MAX, real ^ 1ULL << 32});
    };
    return std::format(R"({{"index": {}, "op": "{}", "value": {}, "valueTwo": {}}})", index,
                       any_of(sys::all_names<Comparison>()), near(), near());
  }

  // Each fatal call costs a process, so a round makes few: most of them are named by its rules.
  std::vector<wire::Call> sample(const std::vector<wire::Call>& focus) {
    std::vector<wire::Call> named = calls_;
    std::erase_if(named, [&](const wire::Call& call) {
      return !std::ranges::contains(focus, call.name(), &wire::Call::name);
    });
    std::vector<wire::Call> calls = focus;
    calls.push_back(any_of(calls_));
    std::ranges::sample(named, std::back_inserter(calls), 8, random_);
    return calls;
  }

  std::string profile(const std::vector<wire::Call>& focus) {
    Strings rules{R"({"names": ["exit_group"], "action": "SCMP_ACT_ALLOW"})"};
    for (std::size_t count = below(8); count > 0; --count) {
      const wire::Call call = any_of(focus);
      Strings conditions(below(3));
      for (std::string& each : conditions) each = condition(call);
      rules.push_back(
          std::format(R"({{"names": ["{}", "{}"], {}, "args": [{}]}})", call.name(),
                      any_of(sys::split("bind connect shmget read chown32 no_such_call")),
                      action("action", "errnoRet"), sys::join(conditions, ", ")));
    }
    // A long list of values, most of which an assertion leaves out.
    const std::string listed = action("action", "errnoRet");
    for (std::size_t count = below(2) * 20; count > 0; --count) {
      const wire::Call& call = focus.front();
      const std::size_t index = below(3);
      const std::uint64_t value = call.arguments.at(index) + below(40);
      rules.push_back(std::format(
          R"({{"name": "{}", {}, "args": [{{"index": {}, "op": "SCMP_CMP_EQ", "value": {}}}]}})",
          call.name(), listed, index, value));
    }
    const Strings abis{"", R"("SCMP_ARCH_X86")", R"("SCMP_ARCH_X86", "SCMP_ARCH_X32")",
                       R"("SCMP_ARCH_X32", "SCMP_ARCH_X86", "SCMP_ARCH_X86_64")"};
    return std::format(R"({{{}, "architectures": [{}], "syscalls": [{}]}})",
                       action("defaultAction", "defaultErrnoRet"), any_of(abis),
                       sys::join(rules, ",\n"));
  }

  // Mostly valid, and ending in an errno that shows the accumulator.
  Program program() {
    Program steps{BPF_STMT(BPF_ST, 0), BPF_STMT(BPF_LDX | BPF_IMM, 3)};
    const std::vector<std::uint16_t> codes{0x20, 0x20, 0x20, 0x00, 0x01, 0x60, 0x61, 0x80,
                                           0x81, 0x02, 0x03, 0x07, 0x87, 0x05, 0x15, 0x25,
                                           0x35, 0x45, 0x1d, 0x2d, 0x3d, 0x4d};
    for (std::size_t count = below(7); count > 0; --count) {
      const std::uint16_t code = below(12) == 0  ? below(256)
                                 : below(2) == 0 ? BPF_ALU | below(22) << 3
                                                 : any_of(codes);
      const std::uint32_t k = any_of<std::uint32_t>({0, 0, 0, 0, 1, 4, 16, 20, 24, 41, 64});
      steps.push_back({code, static_cast<std::uint8_t>(below(3)), 0, k});
    }
    // Room for every jump to land before the ending.
    steps.insert(steps.end(), 4, BPF_STMT(BPF_MISC | BPF_TAX, 0));
    steps.insert(steps.end(),
                 {BPF_STMT(BPF_ALU | BPF_AND, 0x7ff), BPF_STMT(BPF_ALU | BPF_OR, SECCOMP_RET_ERRNO),
                  BPF_STMT(BPF_RET | BPF_A, 0)});
    return with_way_out(steps);
  }

  static Result<Assertion> read_program(const Program& program) {
    return parse_policy(std::string(bytes_of(program)), "filter", vectors::requirements());
  }

  static void expect_agreement(const Assertion& assertion, const std::vector<wire::Call>& calls,
                               const Strings& answers) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const Ruling& ruling = assertion.facts.at(call_key(calls[i]));
      // Whether a rule for it holds is left open, since it depends on the runtime's libseccomp.
      if (calls[i].number == wire::kOpenTreeAttr && ruling.verdict == model::Verdict::not_run)
        continue;
      const bool blocked = ruling.verdict == model::Verdict::blocked;
      ASSERT_EQ(blocked ? ruling.refusal : kLetBy, answers[i]) << wire::describe(calls[i]);
    }
  }

  std::vector<wire::Call> calls_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): the same cases on every run
  std::mt19937_64 random_{5};
};

TEST_F(KernelAgreement, GeneratedProfiles) {
  int compared = 0;
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    const std::vector<wire::Call> focus{any_of(calls_), any_of(calls_), any_of(calls_)};
    const std::vector<wire::Call> calls = sample(focus);
    const std::string text = profile(focus);
    SCOPED_TRACE(text);
    const auto document = sys::Document::parse(text, "profile");
    ASSERT_TRUE(document);
    const auto whole =
        compile_untrusted_profile(read_seccomp_profile(document->root(), {Dialect::docker}));
    if (!whole) continue;  // its rules conflict or hang libseccomp, and no runtime would start
    const auto answers = ask_kernel(*whole, calls);
    const auto from_json = parse_policy(text, "profile", vectors::requirements(), Runtime::docker);
    const auto from_bpf = read_program(*whole);
    ASSERT_TRUE(answers && from_json && from_bpf);
    expect_agreement(*from_json, calls, *answers);
    expect_agreement(*from_bpf, calls, *answers);
    ++compared;
  }
  EXPECT_GT(compared, kRounds / 2);
}

TEST_F(KernelAgreement, GeneratedPrograms) {
  calls_.resize(8);
  int loaded = 0;
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const Program steps = program();
    const auto answers = ask_kernel(steps, calls_);
    const auto assertion = read_program(steps);
    ASSERT_EQ(static_cast<bool>(assertion), answers.has_value());
    if (!answers) continue;
    expect_agreement(*assertion, calls_, *answers);
    ++loaded;
  }
  EXPECT_GT(loaded, kRounds / 4);
  EXPECT_LT(loaded, kRounds);
}

}  // namespace
}  // namespace esc::policy

int main(int argc, char** argv) {
  if (!esc::sys::exists(esc::model::kLabProgram)) {
    esc::sys::print_error("this runs only in a lab: escapement exec -- {}\n", argv[0]);
    return 1;
  }
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
