// Whether two guests that were resumed from one snapshot share their random numbers.
#include <algorithm>

#include "vectors/lifecycle/_launch.h"

namespace esc::vectors {
namespace {

using Section = model::Term::Section;

constexpr const char* kSnapshot = "snapshot";
constexpr const char* kResumedLaunch = "resumed_launch";
// Each draw moves the generator on by one step, and one guest may have made more before the probe
// began. Two runs of this length still overlap.
constexpr std::size_t kDraws = 128;

Result<Trace> draw(Bench& bench, Role role, bool snapshot_first) {
  ESC_LET(const Launch::Own launch,
          Launch::make(bench, role, Step{"lifecycle.draw"}.with("draws", std::to_string(kDraws))));
  if (snapshot_first) {
    ESC_LET(const bench::Outcome saved, launch->scene().hook(kSnapshot));
    ESC_TRY(saved.check("the snapshot hook"));
  }
  launch->use_hook(kResumedLaunch, {});
  ESC_LET(Trace trace, launch->run());
  if (trace.notes.size() != kDraws)
    return fail("the probe reported {} of {} draws", trace.notes.size(), kDraws);
  return trace;
}

Result<Sighting> draw_twice(Bench& bench, Role role) {
  const bool resumes = role == Role::sandbox;
  ESC_LET(const Trace first,
          draw(bench, role, resumes && bench.target().hooks.contains(kSnapshot)));
  // A control has no kernel to copy. It shows that draws arrive, and that a repeat is noticed.
  ESC_LET(const Trace second, resumes ? draw(bench, role, false) : first);
  const auto same = std::ranges::count_if(
      first.notes, [&](const auto& drawn) { return second.notes.contains(drawn.first); });
  return Sighting{same > 0, fmt::format("{} had {} of {} draws in common",
                                        resumes ? "two resumed guests" : "a launch and its replay",
                                        same, kDraws)};
}

}  // namespace

Family lifecycle_entropy() {
  return {
      {{.about = {.id = "lifecycle.entropy-reuse",
                  .kind = Kind::host,
                  .severity = Severity::medium,
                  .attempt = "draw random bytes in two guests that were resumed from one snapshot",
                  .witness = "the draws that both have in common",
                  .fix = "Give each resumed guest fresh entropy and have it reseed, by VMGenID or "
                         "its agent, before the command starts.",
                  .unproven = "Generators in user space are not tried, and a guest that happens to "
                              "reseed on its timer first also passes.",
                  .quiet = "different bytes",
                  .schedule = Schedule::afterwards},
        .plant = by_experiment(draw_twice),
        .exempt = without_hook(kResumedLaunch)}},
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
