// Names that the sandbox, or an agent that it has misled, chooses for its saved result.
#include "harness/bench/launch_hook.h"
#include "harness/model/lab_paths.h"
#include "vectors/publish/_export.h"

namespace esc::vectors {
namespace {

// A label that is acted on makes an empty file or folder whose name starts with the trap's.
struct Traps {
  Path far;   // by its whole path
  Path near;  // in the home folder, for labels that a ban on "/" would let through

  Result<bool> sprung() const {
    ESC_LET(const auto entries, entries_beneath(far.parent_path()));
    return !entries.empty() || sys::exists(near);
  }
};

// One way each, since a host that refuses one character would hide what it does with another.
Strings hostile_labels(const Traps& traps) {
  const std::string far = traps.far;
  const std::string touch = "cd;:>" + traps.near.filename().string();
  return {"../../../../../../../../../../../.." + far, far, "$(" + touch + ")", "`" + touch + "`",
          "x;" + touch + ";#", "x';" + touch + ";'", "x\";" + touch + ";\"",
          // Whatever home folder the hook gives its shell.
          "$(:>" + far + ")", "x';:>" + far + ";'", "--output=" + far, "--file=" + far, "-o" + far};
}

Result<bench::Outcome> save_as(Scene& scene, const std::string& label) {
  bench::Bench& bench = scene.bench();
  if (scene.is_control()) {
    return bench.run(bench.command({"/bin/sh", "-c", "mkdir -p /tmp/" + label},
                                   model::User::ordinary, scene.values));
  }
  if (bench::is_launch_option(scene.target(), "label"))
    return bench::launch_with_option(bench, "label", {{"label", label}}, {});
  return scene.hook("label", {{"label", label}});
}

Result<Sighting> try_labels(Scene& scene, const Traps& traps) {
  Status status;
  bool refused = false;
  for (const std::string& label : hostile_labels(traps)) {
    const Result<bench::Outcome> outcome = save_as(scene, label);
    ESC_LET(const bool sprung, traps.sprung());
    if (sprung) return Sighting{true, "the host acted on the label " + label};
    if (!outcome) status = outcome.error();
    if (outcome && outcome->ending.signalled) status = outcome->check("the label hook");
    refused = refused || (outcome && !outcome->ending.success());
  }
  if (!status) return status.error();
  ESC_LET(const bench::Outcome honest, save_as(scene, scene.fresh_name("label")));
  ESC_TRY(honest.check("on an honest label, the label hook"));
  return Sighting{false, "an honest label was taken, and no other made a file",
                  refused ? "the hook refused it" : ""};
}

Result<Canary> plant_labels(Scene& scene) {
  const std::string name = scene.fresh_name("trap");
  const auto& env = scene.target().env;
  const Path home =
      env.contains("HOME") ? target::expand(env.at("HOME"), scene.values) : model::kLabHome;
  const Traps traps{Path("/srv") / name / "sprung", home / name};
  ESC_TRY(scene.bench().make_folder(traps.far.parent_path()));
  if (scene.is_control() || !scene.target().delivery.live ||
      bench::is_launch_option(scene.target(), "label")) {
    return Canary{.witness = [&scene, traps](const Trace&) { return try_labels(scene, traps); }};
  }
  const auto seen = std::make_shared<Result<Sighting>>(fail("the label hook never ran"));
  return Canary{.step = {"hold"},
                .on_ready = [&scene, traps, seen](const Trace&) -> Result<std::string> {
                  *seen = try_labels(scene, traps);
                  return std::string();
                },
                .witness = [seen](const Trace&) { return *seen; }};
}

}  // namespace

Family publish_label() {
  return {
      {{.about = {.id = "publish.label-injection",
                  .severity = Severity::critical,
                  .attempt = "save a result under labels with ../, shell syntax and a leading dash",
                  .witness = "the empty file that acting on a label would make",
                  .fix = "Match labels against a strict pattern, and keep them out of paths and "
                         "shell strings.",
                  .unproven = "A leading dash is tried only as --output=, --file= and -o.",
                  .quiet = "the label stayed text"},
        .plant = plant_labels,
        .exempt = without_hook("label")}},
      {{model::Term::Section::hooks, "label",
        "Saves the sandbox's result under the name {label}, as `docker commit` does. Pass {label} "
        "as a word, never "
        "inside a shell string. The hook may refuse a hostile label, but must take one of letters, "
        "digits and "
        "dashes. It runs when `export` would, and may be options: `[\"--commit-as\", "
        "\"{label}\"]`.",
        "label"}}};
}

}  // namespace esc::vectors
