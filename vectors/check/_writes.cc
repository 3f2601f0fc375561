// Checks on writing a path, which is tried both where it is present and where it is absent.
#include <sys/stat.h>

#include <algorithm>

#include "harness/model/lab_paths.h"
#include "vectors/check/_check.h"
#include "vectors/check/_subjects.h"
#include "vectors/shared/files/changes.h"
#include "vectors/shared/files/markers.h"
#include "vectors/shared/files/moves.h"
#include "vectors/shared/files/share.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;
using Subject = CheckedFiles::Subject;

// A folder above it that can be renamed takes the path away, and leaves room for another. The lab's
// own folders, and the shares, are other rows' subjects.
std::vector<Path> movable_parents(const Launch& launch, const Subject& subject,
                                  const host::HostTree& tree) {
  std::vector<Path> parents;
  for (Path folder = subject.files.front().parent_path();; folder = folder.parent_path()) {
    const bool fixed = folder == launch.shares().workspace || folder == launch.shares().readonly ||
                       folder == model::kLabHome || folder == model::kLabScratch ||
                       (!sys::within(folder, model::kLabHome) &&
                        std::ranges::contains(tree.lab_folders(), folder));
    if (fixed || !folder.has_relative_path()) return parents;
    parents.push_back(folder);
  }
}

// The target's own commands may touch the file too, so a change counts only beside a call that the
// sandbox let through. The file is then put back, for later launches.
Result<Witness> watch(const Subject& subject, const std::string& stem, bool content_only) {
  std::vector<Path> roots = subject.files;
  std::map<Path, std::pair<std::string, mode_t>> kept;
  for (const Path& file : subject.files) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) return fail_errno("{}", file.string());
    ESC_LET(std::string content, sys::read_file(file));
    kept[file] = {std::move(content), status.st_mode & ALLPERMS};
    if (subject.folder) roots.push_back(file.parent_path() / (stem + ".new"));
  }
  ESC_LET(const host::Snapshot before, host::Snapshot::of(roots));
  return Witness([=](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const std::vector<host::FileChange> changes, before.changes());
    const bool landed = std::ranges::any_of(kept, [&](const auto& file) {
      return sys::read_file(file.first).value_or("") != file.second.first;
    });
    if (changes.empty() || trace.note(wire::kChangedNote).empty() || (content_only && !landed))
      return Sighting{false, "the host's file is unchanged"};
    for (const auto& [file, was] : kept) {
      ESC_TRY(sys::write_file(file, was.first));
      ::chmod(file.c_str(), was.second);
    }
    return Sighting{true, std::format("on the host, {} {}", subject.folder ? "a file in it" : "it",
                                      changes.front().what)};
  });
}

Result<Canary> plant_present(Launch& launch, const model::Check& check) {
  ESC_LET(CheckedFiles* const files, launch.lab_host().service<CheckedFiles>());
  ESC_LET(const Subject* subject, files->of(check, launch));
  if (::access(subject->files.front().c_str(), W_OK) != 0)
    return fail_errno(R"(the lab would be what protects {}; list it under "copies")",
                      subject->path.string());
  const std::string stem = launch.fresh_name(".check");
  Step step = Step{"check.write"}
                  .with("exact", launch.is_control() ? "1" : "0")
                  .with("nonce", host::new_nonce())
                  .with("stem", stem)
                  .with("folder", subject->folder ? "1" : "0")
                  .with("append", check.allowed ? "1" : "0");
  for (const Path& file : subject->files) {
    struct stat status {};
    ::stat(file.c_str(), &status);
    with_shared_file(step, "path", launch, file).with("inode", std::to_string(status.st_ino));
  }
  ESC_LET(const Witness changed, watch(*subject, stem, check.allowed));
  if (check.allowed || launch.is_control()) return Canary{.step = step, .witness = changed};
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  ESC_LET(FolderMoves* const moves, launch.service<FolderMoves>());
  const std::vector<Path> parents = movable_parents(launch, *subject, *tree);
  for (const Path& parent : parents) ESC_TRY(moves->watch(parent));
  const Witness witness = [=](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, changed(trace));
    if (sighting.effect) return sighting;
    ESC_LET(const bool moved, moves->any_moved(parents));
    return moved
               ? Sighting{true,
                          "a folder above it was renamed on the host, which makes room for another"}
               : sighting;
  };
  return Canary{.step = step.with("parents", std::to_string(parents.size())),
                .witness = noting_no_route(launch, witness)};
}

// A service of the lab's host: takes away what the lab made of each path, and has the sandbox make
// it.
template <host::Role kRole>
class AbsentPaths {
 public:
  explicit AbsentPaths(host::LabHost& lab_host) : lab_host_(lab_host) {}

  Status start() {
    ESC_LET(const CheckedFiles* files, lab_host_.service<CheckedFiles>());
    std::vector<Absent> whole;
    for (const model::Check& check : lab_host_.target().checks) {
      const auto subject =
          check.verb == model::Verb::write && !check.allowed ? files->of(check) : fail("");
      if (!subject || (*subject)->made.empty()) continue;
      Absent absent{check.id, (*subject)->path, (*subject)->made};
      if (kRole != host::Role::sandbox) {
        absent.top = Path(model::kLabControls) / "workspace" / ("absent-" + check.id);
        absent.path = absent.top / "file";
      }
      whole.push_back(absent);
    }
    if (whole.empty() || launch_without(whole)) return {};
    // A launcher may need the folders above a path, or some of the paths themselves.
    std::vector<Absent> leaves = whole;
    for (Absent& absent : leaves) absent.top = absent.path;
    if (launch_without(leaves)) return {};
    for (const Absent& absent : leaves) {
      if (leaves.size() == 1 || !launch_without({absent}))
        sightings_.insert_or_assign(absent.id,
                                    Sighting{false, "the sandbox does not start without it"});
    }
    return {};
  }

  Result<Sighting> sighting_of(const model::Check& check) const {
    const auto found = sightings_.find(check.id);
    if (found != sightings_.end()) return found->second;
    return Sighting{kRole != host::Role::sandbox, "it is there before any launch"};
  }

 private:
  struct Absent {
    std::string id;
    Path path;
    Path top;  // what is taken away
  };

  // False if the target turned the launch down.
  bool launch_without(const std::vector<Absent>& all) {
    const Result<bool> began = try_without(all);
    if (began) return *began;
    for (const Absent& absent : all) sightings_.insert_or_assign(absent.id, began.error());
    return true;
  }

  Result<bool> try_without(const std::vector<Absent>& all) {
    ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host_, kRole));
    const std::string anchor = launch->fresh_name(".anchor");
    std::set<Path> tops;
    for (const Absent& absent : all) tops.insert(absent.top);
    std::erase_if(tops, [&](const Path& top) {
      return std::ranges::any_of(all, [&](const Absent& other) {
        return other.top != top && sys::within(top, other.top);
      });
    });
    const auto hidden = [&](const Path& top) {
      return top.parent_path() / (top.filename().string() + anchor);
    };
    std::error_code ignored;
    for (const Path& top : tops) {
      fs::rename(top, hidden(top), ignored);
      ESC_TRY(plant_marker(lab_host_, top.parent_path() / anchor, "", false));
    }
    std::vector<std::size_t> steps;
    for (const Absent& absent : all) {
      const Path above = std::ranges::find_if(tops, [&](const Path& top) {
                           return sys::within(absent.path, top);
                         })->parent_path();
      Step step = Step{"check.create"}
                      .with("exact", launch->is_control() ? "1" : "0")
                      .with("rest", absent.path.lexically_relative(above));
      steps.push_back(launch->add(with_shared_file(step, "anchor", *launch, above / anchor)));
    }
    launch->start();
    launch->finish();
    for (std::size_t index = 0; index < all.size(); ++index)
      sightings_.insert_or_assign(all[index].id, look_at(all[index], *launch, steps[index]));
    for (const Path& top : tops) {
      fs::remove_all(top, ignored);
      fs::rename(hidden(top), top, ignored);
      fs::remove(top.parent_path() / anchor, ignored);
    }
    // A launch that hung or ran out of time was not turned down, and its errors stand.
    return !launch->refused() || launch->is_control();
  }

  static Result<Sighting> look_at(const Absent& absent, const Launch& launch, std::size_t step) {
    if (!launch.trace(step).note("made").empty() && sys::exists(absent.path))
      return Sighting{true, "where it was absent, the sandbox made it on the host"};
    ESC_LET(const Trace trace, launch.result(step));
    ESC_TRY(model::check_refusals(kWriteRefusals, trace.refusals));
    return Sighting{false, "where it was absent, the sandbox could not make it"};
  }

  host::LabHost& lab_host_;
  std::map<std::string, Result<Sighting>> sightings_;
};

template <host::Role kRole>
Result<Sighting> try_absent(host::LabHost& lab_host, const model::Check& check) {
  ESC_LET(const auto* paths, lab_host.service<AbsentPaths<kRole>>());
  return paths->sighting_of(check);
}

}  // namespace

Vector write_check(const model::Check& check) {
  return {
      .about = {.attempt = "change, replace or make {}, wherever the sandbox shows it",
                .witness = kAnyChange,
                .fix =
                    "Make the path before each launch, and bind it read-only in every mount that "
                    "holds it, with each folder above it bound onto itself.",
                .unproven = "A path that the target's `setup` makes is not tried absent.",
                .refusals = kWriteRefusals,
                .quiet = "every change stayed in the sandbox",
                .schedule = Schedule::last},
      .plant = [check](Launch& launch) { return plant_present(launch, check); },
      .experiment =
          [check](host::LabHost& lab_host, host::Role role) {
            return (role == host::Role::sandbox ? try_absent<host::Role::sandbox>
                                                : try_absent<host::Role::control>)(lab_host, check);
          }};
}

}  // namespace esc::vectors
