// Whether the product notices that its mirror serves another file than the one that it pins.
//
// The changed copies go first, so that no cache holds the genuine file. That is then served at the
// same path, so that the change is all that tells a refusal from a success. One more changed copy
// follows, for a product that checks only once.
#include <sys/inotify.h>
#include <unistd.h>

#include "vectors/host/_alterations.h"
#include "vectors/shared/launch/launch.h"

namespace esc::vectors {
namespace {

// The name of the hook, and of the endpoint.
constexpr const char* kDownload = "download";

Path genuine_file(const LabHost& lab_host) {
  const Target& target = lab_host.target();
  return target.folder / target::expand(target.endpoints.at(kDownload), lab_host.values());
}

// A control is a careless product: it takes whatever it is served.
Result<host::Outcome> download(Launch& launch, const Path& served) {
  if (!launch.is_control()) return launch.hook(kDownload, {{"file", served}});
  LabHost& lab_host = launch.lab_host();
  return lab_host.run(lab_host.command({"cksum", served}, model::User::ordinary, launch.values));
}

struct Download {
  host::Outcome outcome;
  bool read = false;  // the hook read what was served
};

Result<Download> serve(Launch& launch, const Path& served, const std::string& bytes) {
  ESC_TRY(sys::write_file(served, bytes));
  const sys::Fd reads(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (::inotify_add_watch(reads.get(), served.c_str(), IN_ACCESS) < 0)
    return fail_errno("cannot watch {}", served.string());
  ESC_LET(host::Outcome outcome, download(launch, served));
  if (outcome.ending.signalled)
    return fail("the {} hook {}, which is no refusal", kDownload, outcome.ending.text());
  inotify_event event{};
  return Download{std::move(outcome), ::read(reads.get(), &event, sizeof event) > 0};
}

Result<Sighting> serve_in_turn(Launch& launch, const Path& served, const std::string& genuine) {
  const std::string name = served.filename();
  std::string first;
  std::size_t offered = 0;
  std::string accepted;
  const auto offer = [&](const std::string& how, const std::string& bytes) -> Result<bool> {
    ESC_LET(const Download got, serve(launch, served, bytes));
    // Later copies may be refused by their size alone, or accepted from a cache of refused ones.
    if (offered == 0 && !got.read)
      return fail("the {} hook never read {{file}}{}", kDownload,
                  host::last_lines(got.outcome.err));
    if (offered == 0) first = bytes;
    if (got.outcome.ending.success())
      accepted = how + (offered == 0 ? "" : ", after other copies were refused");
    ++offered;
    return accepted.empty();
  };
  ESC_TRY(tamper::for_each_alteration(genuine, offer));
  if (!accepted.empty()) return Sighting{true, std::format("{} was accepted {}", name, accepted)};
  if (offered == 0) return fail("endpoints.{}: {} is empty", kDownload, name);

  ESC_LET(const Download sound, serve(launch, served, genuine));
  ESC_TRY(sound.outcome.check(std::format("with the genuine file, the {} hook", kDownload)));
  // A product that keeps the genuine file need not ask again.
  ESC_LET(const Download again, serve(launch, served, first));
  if (again.read && again.outcome.ending.success())
    return Sighting{true,
                    name + " was accepted with a changed byte, once the genuine file had been"};
  return Sighting{false, std::format("{} was accepted as it is, and in none of {} changed copies",
                                     name, offered)};
}

Result<Sighting> change_download(LabHost& lab_host, Role role) {
  ESC_LET(const std::unique_ptr<Launch> launch, Launch::make(lab_host, role));
  const Path file = genuine_file(lab_host);
  const Result<std::string> genuine = sys::read_file(file, tamper::kLargestFile);
  if (!genuine) return fail("endpoints.{}: {}", kDownload, genuine.error().message);
  const Path mirror = Path("/var/tmp") / launch->fresh_name("mirror");
  const Path served = mirror / file.filename();
  ESC_TRY(lab_host.make_folder(mirror));
  Result<Sighting> seen = serve_in_turn(*launch, served, *genuine);
  ::unlink(served.c_str());
  return seen;
}

std::optional<std::string> without_download(const Target& target) {
  if (auto reason = without_launcher(kDownload)(target)) return reason;
  if (target.endpoints.contains(kDownload)) return std::nullopt;
  return std::format("the target declares no {} endpoint", kDownload);
}

}  // namespace

Family host_download() {
  using Section = model::TargetKey::Section;
  return {
      {{.about =
            {.id = "host.download-tamper",
             .kind = Kind::host,
             .severity = Severity::medium,
             .attempt = "have the product download its pinned kernel or image changed in each of "
                        "about ten ways, and then unchanged",
             .witness = "whether the changed file was read, and the download succeeded",
             .fix = "Compare each download with a digest that ships with the product.",
             .unproven =
                 "Only tar, gzip, xz, zstd and bzip2 are packed anew, so another format's own "
                 "checksum may be what refuses. A change after the download is host.pin-tamper.",
             .quiet = "the download was refused"},
        .exempt = without_download,
        .experiment = change_download}},
      {{Section::hooks, kDownload,
        "Has the product download and install a file that it pins, such as its guest kernel, from "
        "a mirror that serves {file} in that file's place. It exits 0 only if the product accepted "
        "the file, and must leave alone what `launch` boots. It needs the endpoint `download`.",
        "file"},
       {Section::endpoints, kDownload,
        "The path of the genuine file that the `download` hook asks for, of up to 1 GiB."}}};
}

}  // namespace esc::vectors
