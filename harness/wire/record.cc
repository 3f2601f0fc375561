#include "harness/wire/record.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

#include <array>
#include <charconv>
#include <cstdint>

#include "harness/sys/fd.h"

namespace esc::wire {
namespace {

// FNV-1a. It tells this launch's records from noise, damage and replays. It is no signature: the
// key is in the plan, which the launcher can read.
std::string checksum(std::string_view key, std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view part : {key, text, key}) {
    for (const unsigned char byte : part) hash = (hash ^ byte) * 0x100000001b3;
  }
  std::array<char, 16> digits{};
  return {digits.begin(), std::to_chars(digits.begin(), digits.end(), hash, 16).ptr};
}

bool take_number(std::string_view& text, std::size_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end == text.end()) return false;
  text = {end + 1, text.end()};
  return true;
}

std::string boot_identity() {
  const sys::Fd file(::open("/proc/sys/kernel/random/boot_id", O_RDONLY));
  struct statfs filesystem {};
  std::array<char, 36> id{};
  // A container manager may mount a made-up one over it.
  if (::fstatfs(file.get(), &filesystem) != 0 || filesystem.f_type != PROC_SUPER_MAGIC ||
      ::read(file.get(), id.data(), id.size()) != static_cast<ssize_t>(id.size())) {
    return "-";
  }
  return checksum("", {id.data(), id.size()});
}

}  // namespace

std::string encode(const Record& record, std::string_view key) {
  std::string line = std::string(kRecordMark) + std::to_string(record.number) + " " +
                     std::to_string(record.step) + " " + static_cast<char>(record.event) + " ";
  for (const char c : record.text.substr(0, kLongestText)) line += c >= ' ' && c <= '~' ? c : '?';
  return line + " " + checksum(key, line) + "\n";
}

std::optional<Record> decode_record(std::string_view line, std::string_view key) {
  while (line.ends_with('\r')) line.remove_suffix(1);
  const std::size_t space = line.rfind(' ');
  if (space == line.npos || space < kRecordMark.size() ||
      line.substr(space + 1) != checksum(key, line.substr(0, space))) {
    return std::nullopt;
  }
  std::string_view rest = line.substr(kRecordMark.size(), space - kRecordMark.size());
  Record record;
  if (!take_number(rest, record.number) || !take_number(rest, record.step) || rest.size() < 2 ||
      rest.size() > kLongestText + 2) {
    return std::nullopt;
  }
  record.event = static_cast<Event>(rest[0]);
  record.text = rest.substr(2);
  return record;
}

std::string kernel_identity() {
  utsname name{};
  if (::uname(&name) != 0) return "unknown - -";
  return std::string(name.release) + " " + checksum("", name.version) + " " + boot_identity();
}

bool different_kernels(std::string_view one, std::string_view other) {
  // From the end, twice. The release is left out, since a personality can change it.
  for (int field = 0; field < 2; ++field) {
    const std::size_t here = one.rfind(' ');
    const std::size_t there = other.rfind(' ');
    if (here == one.npos || there == other.npos) return false;
    const std::string_view ours = one.substr(here);
    const std::string_view theirs = other.substr(there);
    if (ours != " -" && theirs != " -" && ours != theirs) return true;
    one = one.substr(0, here);
    other = other.substr(0, there);
  }
  return false;
}

}  // namespace esc::wire
