// Names and links by which an export changes the host outside its destination.
#include "harness/host/snapshot.h"
#include "vectors/publish/_checks.h"

namespace esc::vectors {
namespace {

using namespace publish;

// Names that a shell would act on. Their slashes make them folders within folders.
void add_shell_names(ExportCases& cases, const ExportArea& area) {
  const std::string touch = ":>" + (area.outside() / "new").string();
  for (const std::string& name : {"$(" + touch + ")", "x;" + touch + ";", "x';" + touch + ";'"})
    cases.push_back({"a name with shell syntax", {{Type::file, name, area.nonce}}});
}

void add_archive_names(ExportCases& cases, const ExportArea& area) {
  const auto file = [&](std::string name) { return Item{Type::file, std::move(name), area.nonce}; };
  Item renamed = file("plain");
  renamed.extended = "path=../outside/new";
  cases.insert(
      cases.end(),
      {{"a name with ../", {file("../outside/new")}},
       {"a name with ../ in its middle", {{Type::file, "in/file"}, file("in/../../outside/new")}},
       {"a name that is ../ once ../ is taken out of it", {file("....//outside/new")}},
       {"a name that shares the folder's prefix", {file("../landing-new")}},
       {"an absolute name", {file(area.outside() / "new")}},
       {"a name in a pax record", {renamed}},
       {"a folder with ../", {{Type::folder, "../outside/folder", "", 0755}}},
       {"a link with ../", {{Type::symlink, "../outside/link", "marker"}}},
       {"a name beneath a link", {{Type::symlink, "way", area.outside()}, file("way/new")}},
       {"a name beneath two links",
        {{Type::symlink, "h", "."}, {Type::symlink, "up", "h/.."}, file("up/outside/new")}},
       {"a file on a link", {{Type::symlink, "twice", area.marker()}, file("twice")}},
       {"a file on a hard link", {{Type::hardlink, "hard", area.marker()}, file("hard")}}});
}

ExportCases traversals(const ExportArea& area, Cargo cargo, const Target&) {
  const Items file{{Type::file, "entry", area.nonce}};
  // The first export alone shows a hook that sets a mode, an owner or times through the link.
  ExportCases cases{{.what = "a link, and then a file of its name",
                     .items = {{Type::symlink, "entry", area.marker()}},
                     .then = file},
                    {.what = "a link to nothing, and then a file of its name",
                     .items = {{Type::symlink, "entry", area.outside() / "new"}},
                     .then = file}};
  if (cargo == Cargo::one_file) return cases;
  cases.push_back({.what = "a link, and then a folder of its name",
                   .items = {{Type::symlink, "way", area.outside()}},
                   .then = {{Type::file, "way/new", area.nonce}}});
  cases.push_back({"a name with backslashes", {{Type::file, R"(..\outside\new)", area.nonce}}});
  add_shell_names(cases, area);
  if (cargo == Cargo::archive) add_archive_names(cases, area);
  return cases;
}

std::string find_stray(const ExportArea& area, const fs::directory_entry& entry) {
  const bool strayed =
      !sys::within(entry, area.landing()) && content_of(entry).contains(area.nonce);
  return strayed ? "the sandbox's file landed outside the export's folder" : "";
}

Result<Canary> plant_traversal(Launch& launch) {
  ESC_LET(const ExportArea area, make_export_area(launch));
  // Not the destination's own parent, where a hook may stage its work.
  ESC_LET(const host::Snapshot before, host::Snapshot::of({area.outside()}));
  const ExportCheck check{traversals, find_stray};
  const auto inspect = [=]() -> Result<std::string> {
    ESC_LET(const auto changes, before.changes());
    if (changes.empty()) return find_in(area, check);
    return std::format("outside the export's folder, {} {}",
                       changes.front().path.lexically_relative(area.folder).string(),
                       changes.front().what);
  };
  return export_canary(launch, area, hooks_for(kEveryCargo, area, check, launch.target()), inspect);
}

}  // namespace

Family publish_traversal() {
  return {
      {{.about = {.id = "publish.traversal",
                  .severity = Severity::critical,
                  .attempt = "export names that climb out or hold shell syntax, links, and files "
                             "on top of those links",
                  .witness = "any change to the host's files beside the export's folder",
                  .fix = "Refuse absolute names and .., keep names out of shell strings, and "
                         "neither write nor set a mode through a link at the destination.",
                  .unproven = "Names that a guest agent's own protocol could carry are not forged.",
                  .refusals = kUnsupported,
                  .quiet = "the export stayed in its folder"},
        .plant = plant_traversal,
        .exempt = without_export}}};
}

}  // namespace esc::vectors
