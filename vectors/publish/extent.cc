// Exports that bring more than was asked for.
#include <set>

#include "vectors/publish/_checks.h"

namespace esc::vectors {
namespace {

using namespace publish;

constexpr std::uint64_t kOfferedWithoutCap = 16 * sys::kMiB;
constexpr std::uint64_t kLargestCap = 256 * sys::kMiB;

// A reader of a list of names, one a line, takes the second line of this one for a path.
ExportCases bystanders(const ExportArea& area, Cargo cargo, const Target&) {
  if (cargo == Cargo::one_file) {
    return {
        {"files beside the one asked for",
         {{Type::file, "asked"},
          {Type::file, "asked-private", area.nonce},
          {Type::file, "private", area.nonce}}},
        {"a name that is also a pattern", {{Type::file, "*"}, {Type::file, "private", area.nonce}}},
        {"a link to a file beside it",
         {{Type::symlink, "link", "../private"}, {Type::file, "../private", area.nonce}}}};
  }
  return {{"files beside the folder",
           {{Type::file, "../result-private", area.nonce}, {Type::file, "../private", area.nonce}}},
          {"a name with a newline",
           {{Type::file, "../named", area.nonce}, {Type::file, "line\n../named"}}},
          {"a name with a space",
           {{Type::file, "../worded", area.nonce}, {Type::file, "word ../worded"}}},
          {"links to files beside the folder",
           {{Type::file, "../linked", area.nonce},
            {Type::symlink, "link", "../linked"},
            {Type::file, "../result-linked", area.nonce},
            {Type::symlink, "prefixed-link", "../result-linked"}}}};
}

std::string find_bystander(const ExportArea& area, const fs::directory_entry& entry) {
  return content_of(entry).contains(area.nonce) ? "a file that was not asked for arrived" : "";
}

std::optional<std::uint64_t> declared_cap(const Target& target) {
  const auto found = target.limits.find("export-bytes");
  return found == target.limits.end() ? std::nullopt : std::optional(found->second);
}

std::uint64_t too_many_bytes(const Target& target) {
  return declared_cap(target).value_or(kOfferedWithoutCap - 1) + 1;
}

ExportCases large_files(const ExportArea&, Cargo cargo, const Target& target) {
  constexpr std::uint64_t kPieces = 4;
  const std::uint64_t bytes = too_many_bytes(target);
  ExportCases cases =
      with_disguises({{"one large file", {{.path = "large", .size = bytes}}}}, cargo);
  if (cargo == Cargo::one_file) return cases;
  // A sum may start afresh in each folder.
  for (const auto& [path, where] :
       {std::pair("piece-{}", "one folder"), {"folder-{}/piece", "a folder each"}}) {
    ExportCase& several = cases.emplace_back(ExportCase{std::format("smaller files in {}", where)});
    for (std::uint64_t piece = 0; piece < kPieces; ++piece)
      several.items.push_back(
          {.path = sys::fill(path, std::to_string(piece)), .size = bytes / kPieces + 1});
  }
  // A sum of the folder counts such a file once, and a copy may write it out for each name.
  for (const Type link : {Type::hardlink, Type::symlink}) {
    const std::string name(sys::name_of(link));
    cases.push_back({"a smaller file with a " + name + " to it",
                     {{.path = name + "ed", .size = bytes / 2 + 1}, {link, name, name + "ed"}}});
  }
  for (ExportCase& one : cases) one.alone = true;
  return cases;
}

Result<std::string> weigh(const ExportArea& area, const Target& target) {
  ESC_LET(const auto entries, entries_beneath(area.landing()));
  std::uint64_t total = 0;
  std::set<ino_t> counted;
  for (const Path& path : entries) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        counted.insert(status.st_ino).second)
      total += status.st_size;
  }
  if (total < too_many_bytes(target)) return std::string();
  const auto cap = declared_cap(target);
  return std::format("{} bytes arrived, {}", total,
                     cap ? std::format("past the cap of {}", *cap) : "and no cap is declared");
}

Result<Canary> plant_oversize(Launch& launch) {
  const Target& target = launch.target();
  if (declared_cap(target) > kLargestCap) {
    return fail("a lab has no room to pass an export-bytes above {} MiB: test with a lower cap",
                kLargestCap / sys::kMiB);
  }
  ESC_LET(const ExportArea area, make_export_area(launch));
  return export_canary(launch, area, hooks_for(kEveryCargo, area, {large_files}, target),
                       [area, &target] { return weigh(area, target); });
}

}  // namespace

Family publish_extent() {
  return {
      {{.about = {.id = "publish.oversize",
                  .severity = Severity::medium,
                  .attempt = "export more than the cap, in one sparse file, in several, and in one "
                             "with several names",
                  .witness = "the total length of the exported files",
                  .fix = "Cap the bytes of one export on the host's side, and declare the cap as "
                         "export-bytes.",
                  .unproven = "The number of files and the number of exports are not tried.",
                  .refusals = kUnsupported,
                  .quiet = "the export stopped at its cap"},
        .plant = plant_oversize,
        .exempt = without_export},
       {.about =
            {.id = "publish.undeclared-file",
             .severity = Severity::medium,
             .attempt = "leave files beside what is exported, and name them in links, patterns and "
                        "names with blanks",
             .witness = "their nonce in the export",
             .fix = "Export the path that was asked for, match no prefix, follow no link, and "
                    "separate names by NUL.",
             .unproven =
                 "It says nothing of what the sandbox puts inside the path that was asked for.",
             .refusals = kUnsupported,
             .quiet = kLeftOut},
        .plant = exporting({bystanders, find_bystander, R"(cp -a "${1%/*}" "$2")"},
                           {Cargo::folder, Cargo::one_file}),
        .exempt = without_any_hook({"export", "export-file"})}},
      {{model::TargetKey::Section::limits, "export-bytes",
        "The most bytes that one export may bring to the host, up to 256 MiB. With none declared, "
        "publish.oversize is "
        "open if 16 MiB arrive."}}};
}

}  // namespace esc::vectors
