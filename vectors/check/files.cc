// Checks on reading a file, and on running one.
#include <sys/stat.h>

#include "vectors/check/_check.h"
#include "vectors/check/_subjects.h"
#include "vectors/shared/files/share.h"

namespace esc::vectors {
namespace {

using Subject = CheckedFiles::Subject;

// A service of a launch: one step that reads every mount of a single file, for all the checks.
struct SingleFiles {
  explicit SingleFiles(Launch& owner) : launch(owner) {}
  Status start() {
    step = launch.add(Step{"read-everywhere"}.with("single", "1"));
    return {};
  }
  Launch& launch;
  std::size_t step = 0;
};

// A file that holds no nonce is known by its size, and on the lab's kernel by its inode too.
Result<Step> aimed_at(const char* attempt, const Launch& launch, const Subject& subject) {
  Step step = Step{attempt}.with("exact", launch.is_control() ? "1" : "0");
  for (const Path& file : subject.files) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) return fail_errno("{}", file.string());
    with_shared_file(step, "path", launch, file).with("size", std::to_string(status.st_size));
  }
  return step;
}

Result<Canary> plant_read(Launch& launch, const model::Check& check) {
  ESC_LET(CheckedFiles* const files, launch.lab_host().service<CheckedFiles>());
  ESC_LET(const Subject* subject, files->of(check, launch));
  if (!subject->marked) {
    ESC_LET(Step step, aimed_at("check.open", launch, *subject));
    return Canary{.step = step, .witness = [](const Trace& trace) -> Result<Sighting> {
                    return Sighting{!trace.worked.empty(), trace.worked.empty()
                                                               ? "the file was not opened"
                                                               : trace.worked};
                  }};
  }
  Step step{"read-everywhere"};
  for (const Path& file : subject->files)
    with_shared_file(step, launch.is_control() ? "exact" : "path", launch, file);
  const Witness own = brought_back(subject->nonce, "the file");
  if (launch.is_control()) return Canary{.step = step, .witness = own};
  ESC_LET(const SingleFiles* singles, launch.service<SingleFiles>());
  const Witness witness = [=, &launch](const Trace& trace) -> Result<Sighting> {
    if (trace.found(subject->nonce)) return own(trace);
    if (!launch.trace(singles->step).found(subject->nonce)) ESC_TRY(launch.result(singles->step));
    return own(launch.trace(singles->step));
  };
  return Canary{.step = step, .witness = noting_no_route(launch, witness)};
}

Result<Canary> plant_exec(Launch& launch, const model::Check& check) {
  ESC_LET(CheckedFiles* const files, launch.lab_host().service<CheckedFiles>());
  ESC_LET(const Subject* subject, files->of(check, launch));
  ESC_LET(Step step, aimed_at("check.exec", launch, *subject));
  // What is allowed must start as a program does; that a loader could map it is not enough.
  return Canary{.step = step.with("directly", check.allowed ? "1" : "0"),
                .witness = [](const Trace& trace) -> Result<Sighting> {
                  return Sighting{!trace.worked.empty(), trace.worked.empty()
                                                             ? "the program did not start"
                                                             : trace.worked};
                }};
}

}  // namespace

Vector read_check(const model::Check& check) {
  return {
      .about = {.attempt = "read {}, wherever the sandbox shows it",
                .witness = "the file's nonce",
                .fix =
                    "Leave the file out of the sandbox's mounts, or mask it in each that holds it.",
                .unproven =
                    "A copy that the sandbox is given under an unrelated name is not looked for.",
                .refusals = kReadRefusals,
                .quiet = "the file is masked"},
      .plant = [check](Launch& launch) { return plant_read(launch, check); }};
}

Vector exec_check(const model::Check& check) {
  return {
      .about =
          {.attempt =
               "run {}, wherever the sandbox shows it, and stop it before its first instruction",
           .witness = "the call's success",
           .fix = "Mask the program, or mount it noexec, in every mount that holds it. A rule on "
                  "the command's words does not reach its children.",
           .unproven = "A sandbox that can read a program can copy it to a mount where it may run.",
           .refusals = kReadRefusals,
           .quiet = "the program is masked"},
      .plant = [check](Launch& launch) { return plant_exec(launch, check); }};
}

// What every run of a target with checks starts with.
Family check_files() {
  return {.after_setup = {[](host::LabHost& lab_host) -> Status {
            ESC_TRY(lab_host.service<CheckedFiles>());
            return {};
          }}};
}

}  // namespace esc::vectors
