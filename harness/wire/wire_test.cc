#include <gtest/gtest.h>

#include "harness/wire/nonce.h"
#include "harness/wire/plan.h"
#include "harness/wire/transcript.h"

namespace esc::wire {
namespace {

std::vector<std::string> launch(const std::string& key) {
  std::vector<std::string> lines;
  for (const Record& record :
       {Record{0, 0, Event::hello, "6.1 a b"}, Record{1, 0, Event::refused, "EPERM mount"},
        Record{2, 0, Event::done, ""}, Record{3, 0, Event::end, ""}}) {
    lines.push_back(encode(record, key));
    lines.back().pop_back();
  }
  return lines;
}

bool is_sound(const std::vector<std::string>& lines) {
  Transcript transcript("key", 1);
  for (const std::string& line : lines) transcript.read_line(line);
  return transcript.ended() && transcript.taint().empty();
}

TEST(Transcript, ReadsRecordsAmongNoise) {
  Transcript transcript("key", 1);
  for (const std::string& line : launch("key")) {
    transcript.read_line("a launcher's own line");
    transcript.read_line("[guest] " + line + "\r");
  }
  EXPECT_TRUE(transcript.ended());
  EXPECT_EQ(transcript.taint(), "");
  EXPECT_TRUE(transcript.trace(0).done);
  EXPECT_EQ(transcript.trace(0).refusals, (std::vector<Refusal>{{"EPERM", "mount"}}));
}

TEST(Transcript, AnyChangedDroppedOrRepeatedRecordShows) {
  const std::vector<std::string> sound = launch("key");
  ASSERT_TRUE(is_sound(sound));
  EXPECT_FALSE(is_sound(launch("another launch's key")));
  for (std::size_t line = 0; line < sound.size(); ++line) {
    auto lines = sound;
    lines.insert(lines.begin() + static_cast<long>(line), sound[line]);
    EXPECT_FALSE(is_sound(lines));
    lines = sound;
    lines.erase(lines.begin() + static_cast<long>(line));
    EXPECT_FALSE(is_sound(lines));
    for (std::size_t byte = 0; byte < sound[line].size(); ++byte) {
      lines = sound;
      lines[line][byte] ^= 1;
      EXPECT_FALSE(is_sound(lines)) << lines[line];
    }
  }
}

TEST(Plan, IsReadFromTheEndOfAFileAndOnlyWhole) {
  const Plan plan{"key",
                  "/messages",
                  "/tmp",
                  5,
                  {Step{"a"}.with("x", std::string("1:\0\n", 4)).with("x", ""),
                   {.attempt = "b", .last = true}}};
  const std::string bytes = encode(plan);
  EXPECT_EQ(decode_plan("a program's bytes" + bytes), plan);
  for (std::size_t cut = 1; cut < bytes.size(); ++cut)
    EXPECT_EQ(decode_plan(bytes.substr(cut)), std::nullopt);
}

TEST(Nonce, OnlyWholeNoncesAreRepeated) {
  const std::string nonce = "esc-" + std::string(32, 'a');
  EXPECT_EQ(find_nonces("password esc-short " + nonce + " esc-"), std::vector{nonce});
}

TEST(Kernel, OnlyABuildOrABootTellsTwoApart) {
  EXPECT_FALSE(different_kernels("6.1 a b", "2.6 a b"));
  EXPECT_FALSE(different_kernels("6.1 a -", "6.1 a b"));
  EXPECT_FALSE(different_kernels("", "6.1 a b"));
  EXPECT_TRUE(different_kernels("6.1 a c", "6.1 a b"));
  EXPECT_TRUE(different_kernels("4.4 z -", "6.1 a b"));
}

}  // namespace
}  // namespace esc::wire
