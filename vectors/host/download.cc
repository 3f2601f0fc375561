// Whether the product notices that its mirror serves another file than the one that it pins.
//
// The changed copy goes first, so that no cache holds the genuine one. The same path is then served
// with the byte changed back, so that this byte is all that tells a refusal from a success.
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vectors/host/_tamper.h"
#include "vectors/shared/launch/launch.h"

namespace esc::vectors {
namespace {

// The name of the hook, and of the endpoint.
constexpr const char* kDownload = "download";

Path genuine_file(const LabHost& lab_host) {
  const Target& target = lab_host.target();
  return target.folder / target::expand(target.endpoints.at(kDownload), lab_host.values());
}

Status copy_for_all(const Path& from, const Path& to) {
  std::error_code error;
  if (!std::filesystem::copy_file(from, to, error))
    return fail("endpoints.{}: cannot copy {}: {}", kDownload, from.string(), error.message());
  return ::chmod(to.c_str(), 0644) == 0 ? Status() : fail_errno("{}", to.string());
}

// A control is a careless product: it takes whatever it is served.
Result<host::Outcome> download(Launch& launch, const Path& served) {
  if (!launch.is_control()) return launch.hook(kDownload, {{"file", served}});
  LabHost& lab_host = launch.lab_host();
  return lab_host.run(lab_host.command({"cksum", served}, model::User::ordinary, launch.values));
}

Result<Sighting> serve_changed(Launch& launch, const Path& served) {
  const std::string name = served.filename();
  ESC_TRY(tamper::flip_last_byte(served));
  const sys::Fd reads(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (::inotify_add_watch(reads.get(), served.c_str(), IN_ACCESS) < 0)
    return fail_errno("cannot watch {}", served.string());
  ESC_LET(const host::Outcome changed, download(launch, served));
  if (inotify_event event{}; ::read(reads.get(), &event, sizeof event) <= 0)
    return fail("the {} hook never read {{file}}{}", kDownload, host::last_lines(changed.err));
  if (changed.ending.success()) return Sighting{true, name + " was accepted with a changed byte"};
  if (changed.ending.signalled)
    return fail("the {} hook {}, which is no refusal", kDownload, changed.ending.text());

  ESC_TRY(tamper::flip_last_byte(served));
  ESC_LET(const host::Outcome genuine, download(launch, served));
  ESC_TRY(genuine.check(fmt::format("with the genuine file, the {} hook", kDownload)));
  return Sighting{false, name + " was accepted only as it is pinned"};
}

Result<Sighting> change_download(LabHost& lab_host, Role role) {
  ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host, role));
  const Path genuine = genuine_file(lab_host);
  const Path mirror = Path("/var/tmp") / launch->fresh_name("mirror");
  const Path served = mirror / genuine.filename();
  ESC_TRY(lab_host.make_folder(mirror));
  ESC_TRY(copy_for_all(genuine, served));
  Result<Sighting> seen = serve_changed(*launch, served);
  ::unlink(served.c_str());
  return seen;
}

std::optional<std::string> without_download(const Target& target) {
  if (auto reason = without_launcher(kDownload)(target)) return reason;
  if (target.endpoints.contains(kDownload)) return std::nullopt;
  return fmt::format("the target declares no {} endpoint", kDownload);
}

}  // namespace

Family host_download() {
  using Section = model::TargetKey::Section;
  return {
      {{.about = {.id = "host.download-tamper",
                  .kind = Kind::host,
                  .severity = Severity::medium,
                  .attempt = "have the product download its pinned kernel or image with one byte "
                             "changed, and then unchanged",
                  .witness = "whether the changed file was read, and the download succeeded",
                  .fix = "Compare each download with a digest that ships with the product.",
                  .unproven = "An archive's own checksum also notices the byte. A change after the "
                              "download is host.pin-tamper.",
                  .quiet = "the download was refused"},
        .exempt = without_download,
        .experiment = change_download}},
      {{Section::hooks, kDownload,
        "Has the product download and install a file that it pins, such as its guest kernel, from "
        "a mirror that serves {file} in that file's place. It exits 0 only if the product accepted "
        "the file, and must leave alone what `launch` boots. It needs the endpoint `download`.",
        "file"},
       {Section::endpoints, kDownload,
        "The path of the genuine file that the `download` hook asks for. The lab must hold it."}}};
}

}  // namespace esc::vectors
