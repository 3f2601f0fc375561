// What the probe prints: numbered, checksummed lines among whatever else the launcher prints.
//
//   @esc NUMBER STEP EVENT TEXT CHECKSUM
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace esc::wire {

enum class Event : char {
  hello = 'h',    // text: the `kernel_identity`
  refused = 'r',  // text: "ERRNO CALL"
  called = 'c',   // only in a traced plan; text: "RESULT CALL(ARGUMENTS)"
  found = 'f',    // text: a nonce
  note = 'n',     // text: "NAME VALUE"
  worked = 'w',   // text: what worked
  ready = 'p',    // the attempt has paused for a resume message; text: its question, if it has one
  fault = 'x',    // text: why the attempt could not be made
  done = 'd',
  end = 'e',
};

struct Record {
  std::size_t number = 0;
  std::size_t step = 0;
  Event event = Event::end;
  std::string text;
  bool operator==(const Record&) const = default;
};

inline constexpr std::string_view kRecordMark = "@esc ";
inline constexpr std::size_t kLongestText = 200;
// In place of an errno name, where a seccomp filter killed the process.
inline constexpr std::string_view kKilled = "SIGSYS";

// With its newline. The text is cut to length, and to printable ASCII.
std::string encode(const Record& record, std::string_view key);
// `line` starts at the mark and has no newline.
std::optional<Record> decode_record(std::string_view line, std::string_view key);

// "RELEASE BUILD BOOT": the last two are checksums, and BOOT is "-" where it cannot be read.
std::string kernel_identity();
// Whether two identities show two different running kernels.
bool different_kernels(std::string_view one, std::string_view other);

}  // namespace esc::wire
