#include "vectors/flood/_measure.h"

namespace esc::vectors::flood {
namespace {

constexpr std::uint64_t kSpareRoom = 64 * sys::kMiB;
// No lab holds this much, and arithmetic on it cannot overflow.
constexpr std::uint64_t kHuge = std::uint64_t{1} << 50;

Status check_room(std::string_view what, std::uint64_t wanted, std::uint64_t room) {
  if (wanted + kSpareRoom <= room) return {};
  return fail(
      "passing the declared limit takes {} of {}, and the lab has {}; test with a lower limit",
      size_text(wanted), what, size_text(room));
}

Result<std::uint64_t> disk_room() {
  std::error_code error;
  const auto space = std::filesystem::space("/", error);
  if (error) return fail("cannot measure the lab's disk: {}", error.message());
  return space.available;
}

}  // namespace

std::string size_text(std::uint64_t bytes) {
  if (bytes < sys::kMiB) return std::format("{:.0f} KiB", static_cast<double>(bytes) / sys::kKiB);
  return std::format("{:.1f} MiB", static_cast<double>(bytes) / sys::kMiB);
}

Flood Flood::past(const Target& target, std::string_view limit, std::uint64_t margin,
                  std::uint64_t usual) {
  const auto declared = limit_of(target, limit);
  if (!declared) return {.size = usual};
  const std::uint64_t most = std::min(*declared, kHuge);
  return {most, most + std::max(most / 4, margin)};
}

bool Flood::passed(std::uint64_t measure) const {
  return limit ? measure > *limit : measure >= size / 4 * 3;
}

Sighting Flood::sighting(std::string_view what, std::uint64_t measure,
                         std::string (*spell)(std::uint64_t)) const {
  return {passed(measure),
          std::format("{} {}, of {} offered; {}", what, spell(measure), spell(size),
                      limit ? "the limit is " + spell(*limit) : "no limit is declared")};
}

Step Flood::step(const char* attempt, sys::Duration time) const {
  using namespace std::chrono_literals;
  return Step{attempt}.with("size", std::to_string(size)).with("ms", std::to_string(time / 1ms));
}

Status check_disk_room(std::uint64_t bytes) {
  ESC_LET(const std::uint64_t room, disk_room());
  return check_room("disk", bytes, room);
}

Status check_disk_not_full() {
  ESC_LET(const std::uint64_t room, disk_room());
  if (room >= sys::kMiB) return {};
  return fail("the lab's own disk filled up, which may be what stopped the flood");
}

Status check_memory_room(std::uint64_t bytes) {
  ESC_LET(const std::uint64_t room, figure("/proc/meminfo", "MemAvailable"));
  return check_room("memory", bytes, room);
}

Result<std::string> first_refusal(const Trace& trace, std::string_view recognised) {
  for (const wire::Refusal& refusal : trace.refusals) {
    if (model::is_recognised(recognised, refusal)) continue;
    return fail("{} from {} shows no cap", sys::printable(refusal.name),
                sys::printable(refusal.call));
  }
  return trace.refusals.empty() ? std::string() : trace.refusals.front().name;
}

Result<std::uint64_t> figure(const Path& file, std::string_view name) {
  ESC_LET(const std::string text, sys::read_file(file));
  for (const std::string& line : sys::split(text, "\n")) {
    if (!line.starts_with(name)) continue;
    const Strings words = sys::split(line, ": \t");
    const auto number = words.size() > 1 && words[0] == name
                            ? sys::parse_number<std::uint64_t>(words[1])
                            : std::nullopt;
    if (number) return *number * (words.back() == "kB" ? sys::kKiB : 1);
  }
  return fail("{} has no {}", file.string(), name);
}

Path state_folder(const Launch& launch) {
  const Target& target = launch.target();
  return target.state.empty() ? Path()
                              : target.folder / target::expand(target.state, launch.values);
}

}  // namespace esc::vectors::flood
