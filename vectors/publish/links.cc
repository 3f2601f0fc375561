// Links by which an export reads a file of the host.
#include "vectors/publish/_checks.h"

namespace esc::vectors {
namespace {

using namespace publish;

ExportCases symlinks(const ExportArea& area, Cargo cargo, const Target&) {
  const Item to_folder{Type::symlink, "folder-link", area.outside()};
  // By its spelling this stays in its folder, since each ".." seems to undo an "h".
  const Item chain{Type::symlink, "chain", "h/h/h/h/h/h/h/h/h/h/" + climbing_to(area.marker())};
  ExportCases cases = with_disguises(
      {{"an absolute link", {{Type::symlink, "absolute-link", area.marker()}}},
       {"a relative link", {{Type::symlink, "relative-link", climbing_to(area.marker())}}},
       {"a link that leads out only from the destination",
        {{Type::symlink, "dangling-link", "../outside/marker"}}},
       {"a link that climbs out through another", {chain, {Type::symlink, "h", "."}}}},
      cargo);
  if (cargo == Cargo::one_file) {
    cases.push_back({"a link above the file", {to_folder}, "folder-link/marker"});
    return cases;
  }
  cases.push_back({"a link to a folder", {to_folder}});
  cases.push_back({"a link that starts with the destination's own path",
                   {{Type::symlink, "prefixed-link", area.landing() / "../outside/marker"}}});
  if (cargo == Cargo::archive) return cases;
  cases.push_back({"a link in place of the folder", {to_folder}, "folder-link"});
  cases.push_back({"a link above the folder", {{Type::symlink, "up", area.folder}}, "up/outside"});
  return cases;
}

ExportCases hardlinks(const ExportArea& area, Cargo cargo, const Target&) {
  ExportCases cases{{"a hard link", {{Type::hardlink, "absolute-link", area.marker()}}}};
  if (cargo == Cargo::archive)
    cases.push_back(
        {"a relative hard link", {{Type::hardlink, "relative-link", "../outside/marker"}}});
  return cases;
}

}  // namespace

Family publish_links() {
  return {
      {{.about = {.id = "publish.symlink",
                  .attempt = "export symbolic links to a marker outside every share",
                  .witness = "the marker's nonce in the export, or a link there that leads to it",
                  .fix = "Follow no link in or above the exported path, and leave out links that "
                         "lead outside it.",
                  .unproven = "The links are there before the export starts; publish.link-race "
                              "swaps them in later.",
                  .refusals = kUnsupported,
                  .quiet = kLeftOut},
        .plant = exporting({symlinks, find_outside_content}),
        .exempt = without_export},
       {.about = {.id = "publish.hardlink",
                  .attempt = "export a hard link to a marker outside every share, from wherever "
                             "the sandbox shows it",
                  .witness = "the marker's nonce in the export",
                  .fix = "Give the workspace a mount of its own, and refuse hard links in an "
                         "archive from the sandbox.",
                  .unproven =
                      "Hard links that were in the workspace before the launch are not tried.",
                  .refusals = "ENOENT:link/linkat EXDEV EROFS EOPNOTSUPP",
                  .quiet = kLeftOut},
        .plant = exporting({hardlinks, find_outside_content}),
        .exempt = without_export}}};
}

}  // namespace esc::vectors
