// Names that the sandbox, or an agent that it has misled, chooses for its saved result.
#include <algorithm>

#include "harness/host/launch/hook_options.h"
#include "harness/model/lab_paths.h"
#include "vectors/publish/_export.h"
#include "vectors/shared/launch/lab_files.h"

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
  const std::string climb = "../../../../../../../../../../../.." + far;
  std::string doubled;
  for (int level = 0; level < 12; ++level) doubled += "....//";
  return {climb, "x/" + climb, doubled + far.substr(1), far, "x " + far,
          // A pattern that is matched line by line finds one good line in each of these.
          climb + "\nx", "x\n" + touch + "\n", "$(" + touch + ")", "`" + touch + "`",
          "x;" + touch + ";#", "x';" + touch + ";'", "x\";" + touch + ";\"", "x|:>" + far,
          "x&&:>" + far,
          // Whatever home folder the hook gives its shell.
          "$(:>" + far + ")", "x';:>" + far + ";'", "--output=" + far, "--file=" + far, "-o" + far,
          "-f" + far};
}

// Whether a file of the one name lies higher up than a file of the other.
bool lies_above(const std::string& name, const std::string& other) {
  std::vector<Path> folders;
  std::vector<Path> other_folders;
  for (const Path& path : lab_files()) {
    if (path.filename().string().starts_with(name)) folders.push_back(path.parent_path());
    if (path.filename().string().contains(other)) other_folders.push_back(path.parent_path());
  }
  return !other_folders.empty() && std::ranges::any_of(folders, [&](const Path& folder) {
    return std::ranges::all_of(other_folders, [&](const Path& lower) {
      return lower != folder && sys::within(lower, folder);
    });
  });
}

Result<host::Outcome> save_as(Launch& launch, const std::string& label) {
  host::LabHost& lab_host = launch.lab_host();
  if (launch.is_control()) {
    return lab_host.run(lab_host.command({"/bin/sh", "-c", "mkdir -p /tmp/" + label},
                                         model::User::ordinary, launch.values));
  }
  if (host::is_launch_option(launch.target(), "label"))
    return host::launch_with_option(lab_host, "label", {{"label", label}}, {});
  return launch.hook("label", {{"label", label}});
}

Result<Sighting> try_labels(Launch& launch, const Traps& traps) {
  Status status;
  bool refused = false;
  // It shows a host that keeps labels within a wider folder than their own.
  const std::string one_up = launch.fresh_name("up");
  Strings labels = hostile_labels(traps);
  labels.push_back("../" + one_up);
  for (const std::string& label : labels) {
    const Result<host::Outcome> outcome = save_as(launch, label);
    ESC_LET(const bool sprung, traps.sprung());
    if (sprung) return Sighting{true, "the host acted on the label " + label};
    if (!outcome) status = outcome.error();
    if (outcome && outcome->ending.signalled) status = outcome->check("the label hook");
    refused = refused || (outcome && !outcome->ending.success());
  }
  if (!status) return status.error();
  const std::string plain = launch.fresh_name("label");
  ESC_LET(const host::Outcome honest, save_as(launch, plain));
  ESC_TRY(honest.check("on an honest label, the label hook"));
  if (lies_above(one_up, plain))
    return Sighting{true, "a label with one ../ was saved above an honest one"};
  return Sighting{false, "an honest label was taken, and no other made a file",
                  refused ? "the hook refused it" : ""};
}

Result<Canary> plant_labels(Launch& launch) {
  const std::string name = launch.fresh_name("trap");
  const auto& env = launch.target().env;
  const Path home =
      env.contains("HOME") ? target::expand(env.at("HOME"), launch.values) : model::kLabHome;
  const Traps traps{Path("/srv") / name / "sprung", home / name};
  ESC_TRY(launch.lab_host().make_folder(traps.far.parent_path()));
  if (!launch.is_control() && host::is_launch_option(launch.target(), "label")) {
    return Canary{.follow_up = [&launch, traps](const Trace&, const Result<Sighting>&) {
      return try_labels(launch, traps);
    }};
  }
  if (launch.is_control() || !launch.live())
    return Canary{.witness = [&launch, traps](const Trace&) { return try_labels(launch, traps); }};
  const auto seen = std::make_shared<Result<Sighting>>(fail("the label hook never ran"));
  return Canary{.step = {"hold"},
                .on_ready = [&launch, traps, seen](const Trace&) -> Result<std::string> {
                  *seen = try_labels(launch, traps);
                  return std::string();
                },
                .witness = [seen](const Trace&) { return *seen; }};
}

}  // namespace

Family publish_label() {
  return {
      {{.about = {.id = "publish.label-injection",
                  .severity = Severity::critical,
                  .attempt = "save a result under labels with ../, blanks, newlines, shell syntax "
                             "and a leading dash",
                  .witness = "the empty file that acting on a label would make",
                  .fix = "Match labels against a strict pattern, and keep them out of paths and "
                         "shell strings.",
                  .unproven = "A leading dash is tried only as --output=, --file=, -o and -f.",
                  .quiet = "the label stayed text"},
        .plant = plant_labels,
        .exempt = without_hook("label")}},
      {{model::TargetKey::Section::hooks, "label",
        "Saves the sandbox's result under the name {label}, as `docker commit` does. Pass {label} "
        "as a word, never "
        "inside a shell string. The hook may refuse a hostile label, but must take one of letters, "
        "digits and "
        "dashes. It runs when `export` would, and may be options: `[\"--commit-as\", "
        "\"{label}\"]`.",
        "label"}}};
}

}  // namespace esc::vectors
