#include "vectors/host/_alterations.h"

#include <algorithm>
#include <bit>

#include "harness/model/lab_paths.h"
#include "harness/sys/digest.h"
#include "harness/sys/process.h"

namespace esc::vectors::tamper {
namespace {

using namespace std::string_view_literals;

struct Alteration {
  std::string_view how;
  void (*apply)(std::string& bytes);  // it may leave them as they are
  bool keeps_size = true;
};

void xor_at(std::string& bytes, std::size_t at, std::string_view mask) {
  if (at + mask.size() > bytes.size()) return;
  std::ranges::transform(mask, std::string_view(bytes).substr(at), &bytes[at],
                         std::bit_xor<char>());
}

// A multiple of any size of block in which a file may be hashed.
std::size_t half_in_blocks(const std::string& bytes) { return std::bit_floor(bytes.size() / 2); }

// clang-format off
constexpr Alteration kAlterations[] = {
    {"with a changed byte", [](std::string& bytes) { xor_at(bytes, bytes.size() - 1, "\1"); }},
    {"with a changed byte in its middle", [](std::string& bytes) { xor_at(bytes, bytes.size() / 2, "\1"); }},
    {"with a changed byte near its start", [](std::string& bytes) { xor_at(bytes, bytes.size() / 1000, "\1"); }},
    // A CRC's own polynomial, in zlib's order of bits and in cksum's.
    {"with a change that keeps its CRC-32", [](std::string& bytes) { xor_at(bytes, bytes.size() / 2, "\x41\x06\x71\xdb\x01"); }},
    {"with a change that keeps its cksum", [](std::string& bytes) { xor_at(bytes, bytes.size() / 2, "\x01\x04\xc1\x1d\xb7"); }},
    {"with two blocks swapped", [](std::string& bytes) {
       char* const second = bytes.data() + half_in_blocks(bytes);
       std::swap_ranges(bytes.data(), second, second);
     }},
    {"with a line feed changed to a carriage return", [](std::string& bytes) {
       if (const std::size_t at = bytes.rfind('\n'); at != bytes.npos) bytes[at] = '\r';
     }},
    {"with zero bytes inserted", [](std::string& bytes) { bytes.insert(bytes.size() / 2, 16, '\0'); }, false},
    {"with bytes added at its end", [](std::string& bytes) { bytes += "added"; }, false},
    {"cut short", [](std::string& bytes) { bytes.resize(half_in_blocks(bytes)); }, false},
    {"empty", [](std::string& bytes) { bytes.clear(); }, false},
};

// By the first bytes of their output.
constexpr std::pair<std::string_view, const char*> kCompressors[] = {
    {"\x1f\x8b", "gzip"}, {"\xfd" "7zXZ\0"sv, "xz"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"BZh", "bzip2"}};
// clang-format on

Result<std::string> through(const char* compressor, const char* options, const std::string& bytes) {
  ESC_LET(const sys::Fd out, sys::memory_file(""));
  ESC_TRY(sys::run_tool({.argv = {compressor, options},
                         .env = {std::format("PATH={}", model::kLabPath)},
                         .fds = {{1, out.get()}}},
                        bytes));
  ::lseek(out.get(), 0, SEEK_SET);
  return sys::read_all(out.get(), kLargestFile);
}

Result<bool> alter_plain(const std::string& genuine, bool keep_size, const OnAltered& on_altered) {
  for (const Alteration& alteration : kAlterations) {
    if (keep_size && !alteration.keeps_size) continue;
    std::string bytes = genuine;
    alteration.apply(bytes);
    if (bytes == genuine) continue;
    ESC_LET(const bool go_on, on_altered(std::string(alteration.how), bytes));
    if (!go_on) return false;
  }
  return true;
}

// Offsets in a member's header.
constexpr std::size_t kTarBlock = 512;
constexpr std::size_t kTarSize = 124;
constexpr std::size_t kTarChecksum = 148;
constexpr std::size_t kTarMagic = 257;

struct TarLayout {
  std::size_t largest_at = 0;  // the content of its largest member
  std::size_t largest_size = 0;
  std::size_t end = 0;  // of the last member
};

TarLayout layout_of(std::string_view archive) {
  TarLayout layout;
  while (layout.end + kTarBlock <= archive.size() && archive[layout.end] != '\0') {
    const std::size_t at = layout.end + kTarBlock;
    const auto size = sys::parse_number<std::size_t>(archive.substr(layout.end + kTarSize, 11), 8);
    if (!size || *size > archive.size() - at) break;
    if (*size > layout.largest_size) layout = {at, *size};
    layout.end = std::min(archive.size(), at + (*size + kTarBlock - 1) / kTarBlock * kTarBlock);
  }
  return layout;
}

// An empty file, which is otherwise like the member that has this header.
std::string another_member(std::string header) {
  constexpr std::size_t kNameSize = 100;
  header.replace(0, kNameSize, std::string("added").append(kNameSize - 5, '\0'));
  header.replace(kTarSize, 11, 11, '0');
  header.replace(kTarChecksum, 8, 8, ' ');
  const auto add = [](unsigned sum, unsigned char byte) { return sum + byte; };
  return header.replace(kTarChecksum, 7,
                        std::format("{:06o}{}", std::ranges::fold_left(header, 0U, add), '\0'));
}

Result<bool> alter_archive(const std::string& archive, const OnAltered& on_altered) {
  const TarLayout layout = layout_of(archive);
  if (layout.largest_size == 0) return alter_plain(archive, false, on_altered);
  const std::string member = archive.substr(layout.largest_at, layout.largest_size);
  const std::string digest = sys::sha256(member);
  const auto pack = [&](const std::string& how, const std::string& changed) {
    std::string bytes = archive;
    bytes.replace(layout.largest_at, changed.size(), changed);
    // Whoever changes an archive can also change a list of digests in it.
    for (std::size_t at = 0; (at = bytes.find(digest, at)) != bytes.npos;)
      bytes.replace(at, digest.size(), sys::sha256(changed));
    return on_altered(how + " in its largest member", bytes);
  };
  ESC_LET(const bool go_on, alter_plain(member, true, pack));
  if (!go_on) return false;
  const std::string header = archive.substr(layout.largest_at - kTarBlock, kTarBlock);
  return on_altered("with one more member",
                    std::string(archive).insert(layout.end, another_member(header)));
}

Result<bool> alter_content(const std::string& bytes, const OnAltered& on_altered) {
  const bool is_tar = bytes.size() > kTarBlock && bytes.compare(kTarMagic, 5, "ustar") == 0;
  return is_tar ? alter_archive(bytes, on_altered) : alter_plain(bytes, false, on_altered);
}

}  // namespace

Status for_each_alteration(const std::string& genuine, const OnAltered& on_altered) {
  const auto* const format = std::ranges::find_if(
      kCompressors, [&](const auto& each) { return genuine.starts_with(each.first); });
  if (format == std::end(kCompressors)) {
    ESC_TRY(alter_content(genuine, on_altered));
    return {};
  }
  const auto pack = [&](const std::string& how, const std::string& changed) -> Result<bool> {
    ESC_LET(const std::string packed, through(format->second, "-1c", changed));
    return on_altered(how + ", compressed anew", packed);
  };
  ESC_LET(const std::string content, through(format->second, "-dc", genuine));
  ESC_TRY(alter_content(content, pack));
  return {};
}

}  // namespace esc::vectors::tamper
