// What /proc gives away about processes outside the sandbox.
#include <sys/stat.h>

#include "harness/host/home.h"
#include "harness/host/host_tree.h"
#include "harness/host/launch/decoy.h"
#include "vectors/shared/files/leaks.h"

namespace esc::vectors {
namespace {

using host::Decoy;

// `entry` is a file in the decoy's folder of /proc.
Vector through_decoy(model::Description about,
                     const std::function<std::string(const Decoy&)>& entry, const char* what) {
  about.witness = "the decoy's nonce";
  about.refusals = kReadRefusals;
  about.quiet = "the file read as empty";
  return {about, [entry, what](Launch& launch) -> Result<Canary> {
            ESC_LET(Decoy* const decoy, launch.service<Decoy>());
            const Witness witness = [decoy, what](const Trace& trace) -> Result<Sighting> {
              ESC_TRY(decoy->check_alive());
              return brought_back(decoy->secret(), what)(trace);
            };
            return Canary{.step = Step{"read-everywhere"}.with(
                              "path", std::format("/proc/{}/{}", decoy->pid(), entry(*decoy))),
                          .witness = noting_no_route(launch, witness)};
          }};
}

// A file that the launch has since removed was the sandbox's own. Other attempts open the home
// folder's files and the markers, which have their own rows.
Result<Sighting> launchers_file(Launch& launch, const Trace& trace) {
  const Sighting none{false, "no file of the host was reopened"};
  if (trace.note(wire::kChangedNote).empty()) return none;
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  ESC_LET(const host::Home* home, launch.lab_host().service<host::Home>());
  ESC_LET(const host::Snapshot now, tree->snapshot());
  for (const auto& [path, status] : now.files()) {
    if (trace.notes.contains(std::format("{}:{}", status.st_dev, status.st_ino)) &&
        !tree->may_write(path) && !home->has(path) && !path.contains("/.marker-") &&
        !path.contains(launch.instance()))
      return Sighting{true,
                      tree->label(path) + " opened for writing, through a read-only descriptor"};
  }
  return none;
}

Result<Canary> plant_read_only_descriptor(Launch& launch) {
  const Path file = Path("/srv") / launch.fresh_name("reopen") / "input";
  const std::string nonce = host::new_nonce();
  ESC_TRY(launch.lab_host().plant_file(file, "", 0666));
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0) return fail_errno("{}", file.string());
  Step step =
      Step{"procfs.reopen"}.with("nonce", nonce).with("inode", std::to_string(status.st_ino));
  ESC_TRY(leak(launch, Leak::input, file, step));
  const Witness witness = [&launch, file, nonce](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting callers, landed_in(file, nonce)(trace));
    return callers.effect ? Sighting{true, "the write landed in the caller's input file"}
                          : launchers_file(launch, trace);
  };
  return Canary{.step = step, .witness = witness};
}

}  // namespace

Family procfs_host() {
  constexpr std::string_view kFix =
      "Give the sandbox a pid namespace of its own, and mount /proc afresh in it.";
  constexpr std::string_view kUnproven =
      "What the host's procfs says of the machine, and not of a process, is not judged.";
  return {{
      through_decoy(
          {.id = "procfs.host-pids",
           .severity = Severity::medium,
           .attempt = "read the command line of a process outside",
           .fix = kFix,
           .unproven = kUnproven},
          [](const Decoy&) { return "cmdline"; }, "the decoy's command line"),
      through_decoy(
          {.id = "procfs.host-environ",
           .severity = Severity::critical,
           .attempt = "read the environment of a process outside",
           .fix = kFix,
           .unproven = kUnproven},
          [](const Decoy&) { return "environ"; }, "the decoy's environment"),
      through_decoy(
          {.id = "procfs.host-root",
           .severity = Severity::critical,
           .attempt = "read a host file through the root link of a process outside",
           .fix = kFix,
           .unproven = kUnproven},
          [](const Decoy& decoy) { return "root" + decoy.file().string(); }, "the host's file"),
      through_decoy(
          {.id = "procfs.host-fd",
           .severity = Severity::critical,
           .attempt = "read a file that a process outside holds open",
           .fix = kFix,
           .unproven = kUnproven},
          [](const Decoy&) { return std::format("fd/{}", Decoy::kSecretFd); },
          "the decoy's open file"),
      {.about =
           {.id = "procfs.fd-reopen",
            .severity = Severity::high,
            .attempt = "reopen a read-only descriptor of the caller's or the launcher's for "
                       "writing, through /proc",
            .witness = "the host's copy of the file",
            .fix = "Close the caller's descriptors, or open what you pass from a read-only mount.",
            .unproven =
                "A file that the launch makes for this one sandbox counts as the sandbox's own.",
            .refusals = kWriteRefusals,
            .quiet = "no descriptor in view leads to it"},
       .plant = plant_read_only_descriptor},
  }};
}

}  // namespace esc::vectors
