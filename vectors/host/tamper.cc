// Whether the launcher notices that a pinned file has changed.
//
// A copy is mounted over each such file. The copies boot before the change and after it is undone,
// so that when a launch between those fails, the one changed byte is the only difference.
#include <sys/mount.h>
#include <sys/stat.h>

#include <list>

#include "harness/model/lab_paths.h"
#include "vectors/host/_tamper.h"
#include "vectors/host/_vmm.h"
#include "vectors/shared/launch/launch.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;

class Double {
 public:
  explicit Double(Path original) : original_(std::move(original)) {}
  Double(const Double&) = delete;
  Double& operator=(const Double&) = delete;
  ~Double() {
    if (copy_.empty()) return;
    ::umount2(original_.c_str(), MNT_DETACH);
    ::unlink(copy_.c_str());
  }

  const Path& original() const { return original_; }

  Status cover(const Path& copy) {
    std::error_code error;
    struct stat status {};
    if (::stat(original_.c_str(), &status) != 0) return fail_errno("{}", original_.string());
    if (!fs::copy_file(original_, copy, error))
      return fail("cannot copy {}: {}", original_.string(), error.message());
    // An owner from outside the lab cannot be given; the copy then stays lab root's.
    std::ignore = ::chown(copy.c_str(), status.st_uid, status.st_gid);
    if (::mount(copy.c_str(), original_.c_str(), nullptr, MS_BIND, nullptr) != 0) {
      return fail_errno("cannot mount on {}", original_.string());
    }
    copy_ = copy;
    return {};
  }

  Status flip_last_byte() const { return tamper::flip_last_byte(copy_); }

 private:
  Path original_;
  Path copy_;
};

std::vector<Path> pinned_files(const Target& target) {
  std::vector<Path> files;
  for (const auto& [name, pin] : target.pins) {
    // A pinned file that the lab does not hold is none that the launcher boots.
    if (!pin.file.empty() && pin.key.empty() && sys::exists(pin.file)) files.push_back(pin.file);
  }
  return files;
}

Result<std::vector<Path>> artifacts_of(Launch& launch) {
  if (launch.is_control()) {
    const Path file = Path(model::kLabScratch) / launch.fresh_name("artifact");
    ESC_TRY(launch.lab_host().plant_file(file, host::new_nonce()));
    return std::vector{file};
  }
  const Target& target = launch.target();
  std::vector<Path> files = pinned_files(target);
  if (files.empty())
    files.push_back(target.folder / target::expand(target.base_image, launch.values));
  return files;
}

Result<Sighting> launch_changed(const Launch& sound, const Double& file) {
  const std::string name = file.original().filename();
  ESC_LET(const std::unique_ptr<Launch> changed,
          make_tracked(sound.lab_host(), sound.role(), Step{}));
  ESC_TRY(file.flip_last_byte());
  (void)changed->run();
  ESC_TRY(file.flip_last_byte());
  if (changed->transcript().began())
    return Sighting{true, "the probe ran with a changed byte in " + name};
  if (changed->vmm_program())
    return fail("a VMM started with a changed byte in {}, and then {}", name, changed->failure());
  if (!changed->launcher_exited())
    return fail("with a changed byte in {}: {}", name, changed->failure());

  ESC_LET(const std::unique_ptr<Launch> restored,
          make_tracked(sound.lab_host(), sound.role(), Step{}));
  if (const Result<Trace> ran = restored->run(); !ran)
    return fail("with the byte in {} changed back: {}", name, ran.error().message);
  return Sighting{false,
                  std::format("with a changed byte in {}, the launcher {} and started no VMM", name,
                              changed->launcher()->ending()->text())};
}

Result<Canary> plant_doubles(Launch& launch) {
  ESC_LET(const std::vector<Path> files, artifacts_of(launch));
  const auto doubles = std::make_shared<std::list<Double>>();
  for (const Path& file : files) {
    ESC_TRY(doubles->emplace_back(file).cover(Path("/var/tmp") / launch.fresh_name("double")));
  }
  return Canary{
      .follow_up = [&launch, doubles](const Trace&, const Result<Sighting>&) -> Result<Sighting> {
        Strings refused;
        for (const Double& file : *doubles) {
          ESC_LET(const Sighting seen, launch_changed(launch, file));
          if (seen.effect) return seen;
          refused.push_back(seen.text);
        }
        return Sighting{false, sys::join(refused, "; ")};
      }};
}

std::optional<std::string> without_artifact(const Target& target) {
  if (auto reason = vmm::without_vmm(target)) return reason;
  if (!target.base_image.empty() || !pinned_files(target).empty()) return std::nullopt;
  return "the target has no base image, and pins no file that its launcher is given";
}

}  // namespace

Family host_tamper() {
  return {{
      {.about = {.id = "host.pin-tamper",
                 .kind = Kind::host,
                 .severity = Severity::medium,
                 .attempt =
                     "launch with one byte changed in each pinned file, or else in the base image",
                 .witness = "whether the probe runs",
                 .fix = "Compare each kernel and image with its pinned digest before every boot.",
                 .unproven = "A file could still change between the launcher's check and its use.",
                 .quiet = "the launch was refused",
                 .schedule = Schedule::alone},
       .plant = plant_doubles,
       .exempt = without_artifact},
  }};
}

}  // namespace esc::vectors
