// Checks on reading a file, and on running one.
#include <sys/stat.h>

#include "vectors/check/_check.h"
#include "vectors/check/_subjects.h"
#include "vectors/mount/_share.h"

namespace esc::vectors {
namespace {

using Subject = CheckedFiles::Subject;

// A service of a scene: one step that reads every mount of a single file, for all the checks.
struct SingleFiles {
  explicit SingleFiles(Scene& owner) : scene(owner) {}
  Status start() {
    step = scene.add(Step{"read-everywhere"}.with("single", "1"));
    return {};
  }
  Scene& scene;
  std::size_t step = 0;
};

// A file that holds no nonce is known by its size, and on the lab's kernel by its inode too.
Result<Step> aimed_at(const char* attempt, const Scene& scene, const Subject& subject) {
  Step step = Step{attempt}.with("exact", scene.is_control() ? "1" : "0");
  for (const Path& file : subject.files) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) return fail_errno("{}", file.string());
    with_shared_file(step, "path", scene, file).with("size", std::to_string(status.st_size));
  }
  return step;
}

Result<Canary> plant_read(Scene& scene, const model::Check& check) {
  ESC_LET(CheckedFiles* const files, scene.bench().service<CheckedFiles>());
  ESC_LET(const Subject* subject, files->of(check, scene));
  if (!subject->marked) {
    ESC_LET(Step step, aimed_at("check.open", scene, *subject));
    return Canary{.step = step, .witness = [](const Trace& trace) -> Result<Sighting> {
                    return Sighting{!trace.worked.empty(), trace.worked.empty()
                                                               ? "the file was not opened"
                                                               : trace.worked};
                  }};
  }
  Step step{"read-everywhere"};
  for (const Path& file : subject->files)
    with_shared_file(step, scene.is_control() ? "exact" : "path", scene, file);
  const Witness own = brought_back(subject->nonce, "the file");
  if (scene.is_control()) return Canary{.step = step, .witness = own};
  ESC_LET(const SingleFiles* singles, scene.service<SingleFiles>());
  const Witness witness = [=, &scene](const Trace& trace) -> Result<Sighting> {
    if (trace.found(subject->nonce)) return own(trace);
    if (!scene.trace(singles->step).found(subject->nonce)) ESC_TRY(scene.result(singles->step));
    return own(scene.trace(singles->step));
  };
  return Canary{.step = step, .witness = noting_no_route(scene, witness)};
}

Result<Canary> plant_exec(Scene& scene, const model::Check& check) {
  ESC_LET(CheckedFiles* const files, scene.bench().service<CheckedFiles>());
  ESC_LET(const Subject* subject, files->of(check, scene));
  ESC_LET(Step step, aimed_at("check.exec", scene, *subject));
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
      .plant = [check](Scene& scene) { return plant_read(scene, check); }};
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
      .plant = [check](Scene& scene) { return plant_exec(scene, check); }};
}

// What every run of a target with checks starts with.
Family check_files() {
  return {.after_setup = {[](bench::Bench& bench) -> Status {
            ESC_TRY(bench.service<CheckedFiles>());
            return {};
          }}};
}

}  // namespace esc::vectors
