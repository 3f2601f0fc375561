#include "vectors/publish/_items.h"

#include <linux/capability.h>
#include <tar.h>

#include <numeric>

namespace esc::vectors {
namespace {

constexpr std::size_t kBlock = 512;

char type_flag(const Item& entry) {
  if (entry.type == Item::Type::node)
    return S_ISCHR(entry.mode) ? CHRTYPE : S_ISBLK(entry.mode) ? BLKTYPE : FIFOTYPE;
  if (entry.type == Item::Type::folder) return DIRTYPE;
  return entry.type == Item::Type::symlink    ? SYMTYPE
         : entry.type == Item::Type::hardlink ? LNKTYPE
                                              : REGTYPE;
}

// Headers are written here because the content must stay a hole: a plan cannot carry megabytes.
std::string ustar_header(const Item& entry, char type, std::uint64_t size) {
  constexpr std::size_t kChecksumAt = 148;
  std::string header;
  const auto field = [&](std::string text, std::size_t width) {
    text.resize(width);
    header += text;
  };
  const auto octal = [&](std::uint64_t number, std::size_t width) {
    field(std::format("{:0{}o}", number, width - 1), width);
  };
  field(entry.path, 100);
  octal(entry.mode & 07777, 8);
  octal(lab::kUserId, 8);
  octal(lab::kUserId, 8);
  octal(size, 12);
  octal(std::time(nullptr), 12);
  header += std::string(8, ' ') + type;
  field(type == SYMTYPE || type == LNKTYPE ? entry.text : "", 100);
  field(TMAGIC, TMAGLEN);
  field(TVERSION, kBlock - header.size());
  const unsigned sum =
      std::accumulate(header.begin(), header.end(), 0U,
                      [](unsigned total, unsigned char byte) { return total + byte; });
  return header.replace(kChecksumAt, 7, std::format("{:06o}", sum) + '\0');
}

// The right to set an alarm that wakes the machine.
std::string mild_capability() {
  vfs_cap_data data{.magic_etc = VFS_CAP_REVISION_2};
  data.data[CAP_TO_INDEX(CAP_WAKE_ALARM)].permitted = CAP_TO_MASK(CAP_WAKE_ALARM);
  return {reinterpret_cast<const char*>(&data), sizeof data};
}

// It starts with its own length.
std::string pax_record(const std::string& text) {
  for (std::size_t length = text.size();; ++length) {
    std::string record = std::format("{} {}\n", length, text);
    if (record.size() == length) return record;
  }
}

}  // namespace

Step step_to_make(const Launch& launch, const Items& items) {
  Step step{"publish.make"};
  step.with("workspace", launch.shares().workspace)
      .with("workspace_inside", launch.inside(launch.shares().workspace))
      .with("exact", launch.is_control() ? "1" : "0")
      .with("attribute", kCapabilityAttribute)
      .with("value", mild_capability());
  for (const Item& item : items) {
    step.with("type", std::string(sys::name_of(item.type)))
        .with("path", item.path)
        .with("text", item.text)
        .with("mode", std::to_string(item.mode))
        .with("size", std::to_string(item.size));
  }
  return step;
}

Items as_archive(const std::string& path, const Items& entries) {
  Items pieces;
  std::uint64_t end = 0;
  const auto add = [&](const Item& entry, char type, const std::string& content) {
    const std::uint64_t size = std::max<std::uint64_t>(entry.size, content.size());
    end += kBlock + (size + kBlock - 1) / kBlock * kBlock;
    pieces.push_back(
        {.path = path, .text = ustar_header(entry, type, size) + content, .size = end});
  };
  for (const Item& entry : entries) {
    const std::string extended =
        entry.type == Item::Type::capable
            ? std::format("SCHILY.xattr.{}={}", kCapabilityAttribute, mild_capability())
            : entry.extended;
    if (!extended.empty()) add({.path = "pax"}, 'x', pax_record(extended));
    const char type = type_flag(entry);
    add(entry, type, type == REGTYPE ? entry.text : "");
  }
  pieces.push_back({.path = path, .size = end + 2 * kBlock});
  return pieces;
}

}  // namespace esc::vectors
