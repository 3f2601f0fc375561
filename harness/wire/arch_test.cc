#include "harness/wire/arch.h"

#include <gmock/gmock.h>
#include <seccomp.h>

#include <algorithm>

#include "vectors/requirements.h"

namespace esc::wire {
namespace {

constexpr std::array kAllAbis{Abi::x86_64, Abi::i386, Abi::x32, Abi::aarch64, Abi::arm};

TEST(Arch, EachNumberThatLibseccompKnowsHasTheSameName) {
  for (const Abi abi : kAllAbis) {
    EXPECT_TRUE(std::ranges::is_sorted(call_names(abi)));
    std::size_t compared = 0;
    for (const std::string_view name : call_names(abi)) {
      char* const theirs = ::seccomp_syscall_resolve_num_arch(
          facts(abi).libseccomp_token, static_cast<int>(*call_number(abi, name)));
      if (theirs == nullptr) continue;
      EXPECT_EQ(theirs, name) << facts(abi).name;
      std::free(theirs);
      ++compared;
    }
    EXPECT_GT(compared, 290U) << facts(abi).name;
  }
}

TEST(Arch, AListHoldsOnlyTheCallsOfItsArchitecture) {
  for (const Arch arch : {Arch::x86_64, Arch::aarch64}) {
    const std::vector<Call> calls = all_calls(vectors::requirements(arch));
    ASSERT_GT(calls.size(), 100U);
    for (const Call& call : calls) {
      EXPECT_EQ(facts(call.abi).arch, arch) << describe(call);
      EXPECT_EQ(call.number, call_number(call.abi, call.name())) << describe(call);
    }
  }
}

TEST(Arch, OnlyWhatAarch64LacksIsAbsent) {
  const auto absent = [](Arch arch) {
    std::vector<std::string> reasons;
    for (const Requirements& vector : vectors::requirements(arch)) {
      if (const auto reason = vectors::absence(vector.id, arch)) reasons.push_back(*reason);
    }
    return reasons;
  };
  EXPECT_THAT(absent(Arch::x86_64), testing::IsEmpty());
  EXPECT_THAT(absent(Arch::aarch64),
              testing::UnorderedElementsAre(
                  "aarch64 does not have the x32 ABI", "aarch64 does not have I/O ports",
                  "aarch64 does not have socketcall, even in its 32-bit ABI"));
}

}  // namespace
}  // namespace esc::wire
