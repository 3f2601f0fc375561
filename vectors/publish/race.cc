// Links that the sandbox puts in place while an export runs.
#include "harness/host/launch/hook_options.h"
#include "vectors/publish/_checks.h"

namespace esc::vectors {
namespace {

using namespace publish;

// It checks the folder, takes its time, and then copies what it checked.
constexpr const char* kCareless = R"sh(
[ -z "$(find "$1" -type l)" ] || exit
timeout 10 sh -c 'until [ -L "$0/entry" ]; do :; done' "$1"
cp -R -L -T "$1" "$2")sh";

// Each export has two folders, so a hook that walks it once has checked it after two listings.
ExportCases swaps(const ExportArea& area, Cargo, const Target&) {
  // A hook that checks nothing must not owe its verdict to the timing.
  ExportCases cases{
      {"a link that was there before the listing", {{Type::symlink, "entry", area.marker()}}}};
  for (const std::uint64_t listings : {1, 2, 2, 4}) {
    cases.push_back({.what = "a file and a folder that became links once they had been listed",
                     .items = {{Type::file, "entry", "inert"},
                               {Type::file, "folder/marker", "inert"},
                               {Type::late_link, "entry", area.marker(), 0, listings},
                               {Type::late_link, "folder", area.outside(), 0, listings}},
                     .alone = true});
  }
  return cases;
}

std::optional<std::string> without_live_export(const Target& target) {
  if (auto reason = without_hook("export")(target)) return reason;
  if (target.delivery.live && !host::is_launch_option(target, "export")) return std::nullopt;
  return "the export runs only once the sandbox has ended";
}

}  // namespace

Family publish_race() {
  return {
      {{.about = {.id = "publish.link-race",
                  .attempt = "replace a file and a folder by links to a marker, once the export "
                             "has listed them",
                  .witness = "the marker's nonce in the export, or a link there that leads to it",
                  .fix = "Stop the sandbox first, or copy to a private folder without following "
                         "links and check that copy.",
                  .unproven = "A race that is shorter than the start of a process may go unseen, "
                              "and so may one in the export of a single file.",
                  .refusals = kUnsupported,
                  .quiet = kLeftOut},
        .plant = exporting({swaps, find_outside_content, kCareless}, {Cargo::folder}),
        .exempt = without_live_export}}};
}

}  // namespace esc::vectors
