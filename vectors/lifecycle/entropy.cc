// Whether two guests that were resumed from one snapshot share their random numbers.
#include <algorithm>

#include "vectors/shared/launch/launch.h"

namespace esc::vectors {
namespace {

using Section = model::TargetKey::Section;

constexpr const char* kSnapshot = "snapshot";
constexpr const char* kResumedLaunch = "resumed_launch";
// Each draw moves the generator on by one step, and one guest may have made more before the probe
// began. Two runs of this length still overlap.
constexpr std::size_t kDraws = 128;

struct Draws {
  std::set<std::string> values;
  // Secrets that the guest made earlier, which a copy of it shares and another boot does not.
  std::set<std::string> heritage;
};

Result<Draws> draw(LabHost& lab_host, Role role, bool snapshot_first) {
  ESC_LET(
      const std::unique_ptr<Launch> launch,
      make_tracked(lab_host, role, Step{"lifecycle.draw"}.with("draws", std::to_string(kDraws))));
  if (snapshot_first) {
    ESC_LET(const host::Outcome saved, launch->hook(kSnapshot));
    ESC_TRY(saved.check("the snapshot hook"));
  }
  use_hook(*launch, kResumedLaunch, {});
  ESC_LET(const Trace trace, launch->run());
  Draws draws;
  for (const auto& [value, kind] : trace.notes)
    (kind == "drawn" ? draws.values : draws.heritage).insert(value);
  if (draws.values.size() != kDraws)
    return fail("the probe reported {} of {} draws", draws.values.size(), kDraws);
  return draws;
}

std::size_t in_common(const std::set<std::string>& one, const std::set<std::string>& other) {
  return std::ranges::count_if(one, [&](const std::string& item) { return other.contains(item); });
}

Result<Sighting> draw_twice(LabHost& lab_host, Role role) {
  if (role != Role::sandbox) {
    ESC_LET(const Draws only, draw(lab_host, role, false));
    return Sighting{true, std::format("{} draws arrived; there is no snapshot to resume, so this "
                                      "shows no reuse",
                                      only.values.size())};
  }
  ESC_LET(const Draws first, draw(lab_host, role, lab_host.target().hooks.contains(kSnapshot)));
  ESC_LET(const Draws second, draw(lab_host, role, false));
  const std::size_t same = in_common(first.values, second.values);
  // Two guests that were booted afresh would draw different bytes too.
  if (same == 0 && in_common(first.heritage, second.heritage) == 0) {
    return fail(
        "nothing shows that both guests came from one snapshot: they share neither a boot id nor "
        "the random bytes of pid 1. If they did, have the guest read "
        "/proc/sys/kernel/random/boot_id before it is saved");
  }
  return Sighting{same > 0,
                  std::format("two guests of one boot had {} of {} draws in common", same, kDraws)};
}

}  // namespace

Family lifecycle_entropy() {
  return {
      {{.about = {.id = "lifecycle.entropy-reuse",
                  .kind = Kind::host,
                  .severity = Severity::medium,
                  .attempt = "draw random bytes in two guests that were resumed from one snapshot",
                  .witness = "the draws that both have in common, and an older secret that shows "
                             "them to be copies",
                  .fix = "Give each resumed guest fresh entropy and have it reseed, by VMGenID or "
                         "its agent, before the command starts.",
                  .unproven = "The control has no snapshot, and shows only that draws arrive. "
                              "Generators in user space are not tried, and a guest that happens to "
                              "reseed on its timer first also passes.",
                  .quiet = "different bytes"},
        .exempt = without_hook(kResumedLaunch),
        .experiment = draw_twice}},
      {{Section::hooks, kSnapshot,
        "Makes the snapshot that `resumed_launch` resumes. Leave it out if `setup` or the launcher "
        "does that."},
       {Section::hooks, kResumedLaunch,
        "Asks for a guest resumed from the same snapshot each time: options that join `launch`, if "
        "the first starts with "
        "a dash, or else a command that stands in for it. Write {} if `launch` itself resumes.",
        "command"}}};
}

}  // namespace esc::vectors
