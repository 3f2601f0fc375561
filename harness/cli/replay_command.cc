#include <algorithm>

#include "harness/cli/progress.h"
#include "harness/cli/targeting.h"
#include "harness/gate/clock.h"
#include "harness/report/table_parts.h"
#include "harness/run/run.h"
#include "harness/wire/record.h"
#include "vectors/catalogue.h"

namespace esc::cli {
namespace {

using report::Ink;
using report::Screen;
using run::TracedStep;

constexpr std::size_t kLabelColumn = 2;
constexpr std::size_t kTextColumn = 12;

void put(Screen& screen, std::string_view label, std::string_view text, Ink ink = Ink::plain) {
  if (!text.empty()) screen.at(kLabelColumn, label, Ink::dim).at(kTextColumn, text, ink);
}

// A call that is repeated with the same result is shown once.
void put_calls(Screen& screen, const TracedStep::Lines& calls) {
  for (auto call = calls.begin(); call != calls.end();) {
    const auto next =
        std::find_if(call, calls.end(), [&](const auto& each) { return each != *call; });
    const auto& [result, text] = *call;
    const std::string times = next - call > 1 ? std::format("  ({} times)", next - call) : "";
    const bool refused = result.starts_with('E') || result == wire::kKilled;
    put(screen, "call", std::format("{} = {}{}", text, result, times),
        refused ? Ink::yellow : Ink::plain);
    call = next;
  }
}

void put_side(Screen& screen, const std::vector<TracedStep>& steps, bool control) {
  std::string_view launch;
  for (const TracedStep& step : steps) {
    if (step.control != control) continue;
    if (std::exchange(launch, step.launch) != step.launch)
      screen.gap().at(0, control ? "control" : "sandbox", Ink::bold).at(kTextColumn, step.caller);
    put(screen, "step", step.attempt);
    std::string_view label = "canary";
    for (const auto& [name, value] : step.canary)
      put(screen, std::exchange(label, ""), std::format("{}: {}", name, value));
    put_calls(screen, step.calls);
    for (const auto& [kind, text] : step.findings) put(screen, kind, text);
  }
}

std::string render_replay(const model::Description& about, const model::Report& report,
                          const std::vector<TracedStep>& steps) {
  const model::Row& row = report.rows.front();
  Screen screen(report::wants_colour(STDOUT_FILENO));
  screen.at(0, row.id, Ink::bold).then(std::format("on {}, {}", report.target, setting(report)));
  put(screen, "attempt", about.attempt);
  put(screen, "shown by", about.witness);
  put_side(screen, steps, true);
  put_side(screen, steps, false);
  if (!row.control.empty() || !row.witness.empty()) screen.gap().at(0, "witness", Ink::bold);
  put(screen, "control", row.control);
  put(screen, "sandbox", row.witness);
  put(screen, "record", row.record.value_or(""));

  screen.gap().at(0, sys::name_of(row.verdict), report::ink_of(gate::standing(row, gate::today())));
  screen.at(kTextColumn, row.id, Ink::bold);
  put(screen, "refusal", row.refusal);
  put(screen, "reason", row.reason);
  if (row.verdict == model::Verdict::open) put(screen, "fix", row.fix);
  if (row.verdict == model::Verdict::blocked) put(screen, "unproven", row.unproven);
  for (const std::string& problem : report.problems) {
    if (problem != row.reason) put(screen, "problem", problem, Ink::red);
  }
  return screen.finish();
}

Result<model::Exit> replay(const Arguments& arguments) {
  const std::string id = arguments.one("ID");
  std::vector<TracedStep> steps;
  run::Request request{.only = {id}, .pins = false, .on_step = [&](TracedStep step) {
                         steps.push_back(std::move(step));
                       }};
  ESC_LET(request.target, read_target_or_launcher(arguments));
  ESC_LET(request.lab_options, read_lab_options(arguments));
  const vectors::Catalogue catalogue(request.target);
  const model::Description* const about = catalogue.describe(id);
  if (about == nullptr) {
    return fail("there is no vector \"{}\"{}\nSee `escapement list`.", id,
                sys::suggestion(id, catalogue.vocabulary().ids));
  }
  show_progress(std::format("{}: replaying {}", request.target.name, id));
  const model::Report report = run::run({request}).front();
  show_progress("");
  ESC_TRY(print(render_replay(*about, report, steps)));
  return gate::exit_code(report, gate::today());
}

}  // namespace

Command replay_command() {
  std::vector<Option> options = target_options();
  options.insert(options.begin(),
                 {.name = "ID", .help = "A row's id, as the table prints it", .required = true});
  return {.name = "replay",
          .summary = "Try one vector, and show each call in the control and in the sandbox",
          .options = std::move(options),
          .takes_launcher = true,
          .run = replay};
}

}  // namespace esc::cli
