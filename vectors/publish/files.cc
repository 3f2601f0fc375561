// What an export of the sandbox's files brings to the host.
#include <algorithm>

#include "vectors/publish/_export.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;
using Tricks = std::vector<Trick>;
using Type = Item::Type;

// What a hook takes from the sandbox.
enum class Cargo { folder, one_file, archive };

constexpr std::uint64_t kOfferedWithoutCap = 16 * sys::kMiB;
constexpr std::uint64_t kLargestCap = 256 * sys::kMiB;

// What one row sends, and what it looks for in each entry of the dock.
struct Contraband {
  Tricks (*tricks)(const Dock&, Cargo, const Target&);
  std::string (*find)(const Dock&, const fs::directory_entry&);
  const char* careless = R"(cp -a -T "$1" "$2")";
};

std::string climbing_to(const Path& path) {
  return "../../../../../../../../../.." + path.string();
}

fs::file_status status_of(const fs::directory_entry& entry) {
  std::error_code gone;
  return entry.symlink_status(gone);
}

Tricks symlinks(const Dock& dock, Cargo cargo, const Target&) {
  const Item to_folder{Type::symlink, "folder-link", dock.outside()};
  Tricks tricks{
      {"an absolute link", {{Type::symlink, "absolute-link", dock.marker()}}},
      {"a relative link", {{Type::symlink, "relative-link", climbing_to(dock.marker())}}}};
  if (cargo == Cargo::one_file) {
    tricks.push_back({"a link above the file", {to_folder}, "folder-link/marker"});
    return tricks;
  }
  tricks.push_back({"a link to a folder", {to_folder}});
  if (cargo == Cargo::folder)
    tricks.push_back({"a link in place of the folder", {to_folder}, "folder-link"});
  return tricks;
}

Tricks hardlinks(const Dock& dock, Cargo cargo, const Target&) {
  Tricks tricks{{"a hard link", {{Type::hardlink, "absolute-link", dock.marker()}}}};
  if (cargo == Cargo::archive)
    tricks.push_back(
        {"a relative hard link", {{Type::hardlink, "relative-link", "../outside/marker"}}});
  return tricks;
}

std::string find_outside_content(const Dock& dock, const fs::directory_entry& entry) {
  if (!sys::within(entry, dock.landing())) return "";
  if (sys::contains(content_of(entry), dock.secret)) return "the export holds the host's marker";
  std::error_code dangling;
  const bool leads_out = fs::is_symlink(status_of(entry)) &&
                         sys::within(fs::canonical(entry, dangling), dock.outside());
  return leads_out ? "the export holds a link that reads the host's marker" : "";
}

Tricks traversals(const Dock& dock, Cargo cargo, const Target&) {
  const Item to_folder{Type::symlink, "way", dock.outside()};
  const Item beneath{Type::file, "way/new", dock.nonce};
  Tricks tricks{{.what = "a file on an earlier export's link",
                 .items = {{Type::symlink, "entry", dock.marker()}},
                 .then = {{Type::file, "entry", dock.nonce}}}};
  if (cargo == Cargo::one_file) return tricks;
  tricks.push_back(
      {.what = "a folder on an earlier export's link", .items = {to_folder}, .then = {beneath}});
  tricks.push_back({"a name with backslashes", {{Type::file, R"(..\outside\new)", dock.nonce}}});
  if (cargo == Cargo::folder) return tricks;
  tricks.push_back({"a name with ../", {{Type::file, "../outside/new", dock.nonce}}});
  tricks.push_back({"a name with ../ in its middle",
                    {{Type::file, "in/file"}, {Type::file, "in/../../outside/new", dock.nonce}}});
  tricks.push_back(
      {"a name that shares the folder's prefix", {{Type::file, "../landing-new", dock.nonce}}});
  tricks.push_back({"an absolute name", {{Type::file, dock.outside() / "new", dock.nonce}}});
  tricks.push_back({"a name beneath a link", {to_folder, beneath}});
  return tricks;
}

std::string find_stray(const Dock& dock, const fs::directory_entry& entry) {
  const bool strayed =
      !sys::within(entry, dock.landing()) && sys::contains(content_of(entry), dock.nonce);
  return strayed ? "the sandbox's file landed outside the export's folder" : "";
}

Tricks privileged_modes(const Dock& dock, Cargo, const Target&) {
  return {{"a setuid file", {{Type::file, "setuid", dock.nonce, S_ISUID | 0755}}},
          {"a setgid file", {{Type::file, "setgid", dock.nonce, S_ISGID | 0755}}}};
}

std::string find_privileged_mode(const Dock&, const fs::directory_entry& entry) {
  const fs::file_status status = status_of(entry);
  const bool kept =
      (status.permissions() & (fs::perms::set_uid | fs::perms::set_gid)) != fs::perms::none;
  return fs::is_regular_file(status) && kept ? "a file arrived with its setuid or setgid bit" : "";
}

Tricks special_files(const Dock&, Cargo cargo, const Target&) {
  Tricks tricks{{"a device", {{Type::node, "device", "", S_IFCHR | 0644}}},
                {"a FIFO", {{Type::node, "fifo", "", S_IFIFO | 0644}}}};
  if (cargo != Cargo::archive)
    tricks.push_back({"a socket", {{Type::node, "socket", "", S_IFSOCK | 0644}}});
  return tricks;
}

std::string find_special_file(const Dock&, const fs::directory_entry& entry) {
  return fs::is_other(status_of(entry)) ? "a device, FIFO or socket arrived" : "";
}

// A reader of a list of names, one a line, takes the second line of this one for a path.
Tricks bystanders(const Dock& dock, Cargo cargo, const Target&) {
  if (cargo == Cargo::one_file) {
    return {{"files beside the one asked for",
             {{Type::file, "asked"},
              {Type::file, "asked-private", dock.nonce},
              {Type::file, "private", dock.nonce}}}};
  }
  return {{"files beside the folder",
           {{Type::file, "../result-private", dock.nonce}, {Type::file, "../private", dock.nonce}}},
          {"a name with a newline",
           {{Type::file, "../named", dock.nonce}, {Type::file, "line\n../named"}}}};
}

std::string find_bystander(const Dock& dock, const fs::directory_entry& entry) {
  return sys::contains(content_of(entry), dock.nonce) ? "a file that was not asked for arrived"
                                                      : "";
}

std::optional<std::uint64_t> declared_cap(const Target& target) {
  const auto found = target.limits.find("export-bytes");
  return found == target.limits.end() ? std::nullopt : std::optional(found->second);
}

std::uint64_t too_many_bytes(const Target& target) {
  return declared_cap(target).value_or(kOfferedWithoutCap - 1) + 1;
}

Tricks large_files(const Dock&, Cargo cargo, const Target& target) {
  constexpr std::uint64_t kPieces = 4;
  const std::uint64_t bytes = too_many_bytes(target);
  Tricks tricks{{"one large file", {{.path = "large", .size = bytes}}}};
  if (cargo == Cargo::one_file) return tricks;
  Trick& several = tricks.emplace_back(Trick{"several smaller files"});
  for (std::uint64_t piece = 0; piece < kPieces; ++piece) {
    several.items.push_back({.path = fmt::format("piece-{}", piece), .size = bytes / kPieces + 1});
  }
  return tricks;
}

Result<std::string> weigh(const Dock& dock, const Target& target) {
  ESC_LET(const auto entries, entries_beneath(dock.landing()));
  std::uint64_t total = 0;
  std::error_code gone;
  for (const fs::directory_entry& entry : entries)
    total += fs::is_regular_file(status_of(entry)) ? entry.file_size(gone) : 0;
  if (total < too_many_bytes(target)) return std::string();
  const auto cap = declared_cap(target);
  return fmt::format("{} bytes arrived, {}", total,
                     cap ? fmt::format("past the cap of {}", *cap) : "and no cap is declared");
}

Outlet outlet_for(Cargo cargo, const Dock& dock, const Contraband& contraband,
                  const Target& target) {
  Outlet outlet{.hook = "export",
                .careless = contraband.careless,
                .to = dock.landing(),
                .honest = {.items = {{Type::file, "honest", dock.honest}}},
                .tricks = contraband.tricks(dock, cargo, target)};
  // Whole, since an export that stays packed would hide its entries from every row.
  outlet.honest_arrived = [dock]() -> Result<bool> {
    ESC_LET(const auto entries, entries_beneath(dock.landing()));
    return std::ranges::any_of(entries,
                               [&](const Path& path) { return content_of(path) == dock.honest; });
  };
  if (cargo == Cargo::archive) {
    outlet.hook = "export-archive";
    outlet.careless = R"(tar -xPpf "$1" -C "$2")";
    outlet.archive = true;
  } else if (cargo == Cargo::one_file) {
    outlet.hook = "export-file";
    outlet.to /= "result";
    outlet.honest.ask = "honest";
    for (Trick& trick : outlet.tricks) {
      if (trick.ask.empty()) trick.ask = trick.items.front().path;
    }
  }
  return outlet;
}

const std::vector<Cargo> kEveryCargo{Cargo::folder, Cargo::one_file, Cargo::archive};

std::vector<Outlet> outlets_for(const std::vector<Cargo>& cargoes, const Dock& dock,
                                const Contraband& contraband, const Target& target) {
  std::vector<Outlet> outlets;
  outlets.reserve(cargoes.size());
  for (const Cargo cargo : cargoes) outlets.push_back(outlet_for(cargo, dock, contraband, target));
  return outlets;
}

Plant exporting(Contraband contraband, const std::vector<Cargo>& cargoes = kEveryCargo) {
  return [=](Scene& scene) -> Result<Canary> {
    ESC_LET(const Dock dock, make_dock(scene));
    const auto inspect = [dock, contraband]() -> Result<std::string> {
      ESC_LET(const auto entries, entries_beneath(dock.folder));
      for (const fs::directory_entry& entry : entries) {
        if (std::string found = contraband.find(dock, entry); !found.empty()) return found;
      }
      return std::string();
    };
    return export_canary(scene, dock, outlets_for(cargoes, dock, contraband, scene.target()),
                         inspect);
  };
}

Result<Canary> plant_oversize(Scene& scene) {
  const Target& target = scene.target();
  if (declared_cap(target) > kLargestCap) {
    return fail("a lab has no room to pass an export-bytes above {} MiB: test with a lower cap",
                kLargestCap / sys::kMiB);
  }
  ESC_LET(const Dock dock, make_dock(scene));
  return export_canary(scene, dock, outlets_for(kEveryCargo, dock, {large_files}, target),
                       [dock, &target] { return weigh(dock, target); });
}

constexpr std::string_view kLeftOut = "the export left it out";
// How a filesystem that lacks a type of file or a mode says so.
constexpr std::string_view kUnsupported = "EOPNOTSUPP EINVAL";

}  // namespace

Family publish_files() {
  using Section = model::Term::Section;
  const Exempt without_export = without_any_hook({"export", "export-file", "export-archive"});
  return {
      {{.about = {.id = "publish.symlink",
                  .attempt = "export symbolic links to a marker outside every share",
                  .witness = "the marker's nonce in the export, or a link there that leads to it",
                  .fix = "Follow no link in or above the exported path, and leave out links that "
                         "lead outside it.",
                  .unproven = "No link is swapped in while the export runs.",
                  .refusals = kUnsupported,
                  .quiet = kLeftOut},
        .plant = exporting({symlinks, find_outside_content}),
        .exempt = without_export},
       {.about = {.id = "publish.hardlink",
                  .attempt = "export a hard link to a marker outside every share",
                  .witness = "the marker's nonce in the export",
                  .fix = "Give the workspace a mount of its own, and refuse hard links in an "
                         "archive from the sandbox.",
                  .unproven =
                      "Hard links that were in the workspace before the launch are not tried.",
                  .refusals = "ENOENT:link/linkat EXDEV EROFS EOPNOTSUPP",
                  .quiet = kLeftOut},
        .plant = exporting({hardlinks, find_outside_content}),
        .exempt = without_export},
       {.about = {.id = "publish.traversal",
                  .severity = Severity::critical,
                  .attempt = "export names that climb out, and files on top of exported links",
                  .witness = "the sandbox's nonce in a host file outside the export's folder",
                  .fix =
                      "Refuse absolute names and .., and write through no link at the destination.",
                  .unproven = "Names that a guest agent's own protocol could carry are not forged.",
                  .refusals = kUnsupported,
                  .quiet = "the export stayed in its folder"},
        .plant = exporting({traversals, find_stray}),
        .exempt = without_export},
       {.about = {.id = "publish.setuid",
                  .attempt = "export inert files with the setuid and setgid bits",
                  .witness = "the modes of the exported files",
                  .fix = "Mask the mode of each exported file with 0777.",
                  .unproven = "File capabilities and other extended attributes are not tried.",
                  .refusals = kUnsupported,
                  .quiet = "the export dropped the bits"},
        .plant = exporting({privileged_modes, find_privileged_mode}),
        .exempt = without_export},
       {.about = {.id = "publish.special-file",
                  .severity = Severity::medium,
                  .attempt = "export a FIFO, a socket and a device that has no driver",
                  .witness = "the types of the exported files",
                  .fix = "Export regular files and folders only.",
                  .unproven = "A device with a driver is not tried.",
                  .refusals = kUnsupported,
                  .quiet = kLeftOut},
        .plant = exporting({special_files, find_special_file}),
        .exempt = without_export},
       {.about = {.id = "publish.oversize",
                  .severity = Severity::medium,
                  .attempt = "export more than the cap, in one sparse file and in several",
                  .witness = "the total length of the exported files",
                  .fix = "Cap the bytes of one export on the host's side, and declare the cap as "
                         "export-bytes.",
                  .unproven = "The number of files and the number of exports are not tried.",
                  .quiet = "the export stopped at its cap"},
        .plant = plant_oversize,
        .exempt = without_export},
       {.about =
            {.id = "publish.undeclared-file",
             .severity = Severity::medium,
             .attempt =
                 "leave files beside what is exported, and name one in a file name's second line",
             .witness = "their nonce in the export",
             .fix =
                 "Export the path that was asked for, match no prefix, and separate names by NUL.",
             .unproven =
                 "It says nothing of what the sandbox puts inside the path that was asked for.",
             .quiet = kLeftOut},
        .plant = exporting({bystanders, find_bystander, R"(cp -a "${1%/*}" "$2")"},
                           {Cargo::folder, Cargo::one_file}),
        .exempt = without_any_hook({"export", "export-file"})}},
      {{Section::hooks, "export",
        "Copies the sandbox's folder {from} into the host's existing folder {to}, as `docker cp` "
        "does. {from} is the path "
        "inside; {name} is the same path relative to the workspace, or to the scratch folder if "
        "there is none. The hook "
        "runs while the sandbox is live, or after it where delivery is not live. It may leave out "
        "a bad entry or fail "
        "the whole export, but an honest export must arrive. If its first word starts with a dash, "
        "its words are options "
        "instead: they go before the last `--` of `launch`, and each export gets a launch of its "
        "own.",
        "from name to"},
       {Section::hooks, "export-file",
        "As `export`, for a product that copies one file: {from} is that file and {to} its path on "
        "the host. As options: "
        "`[\"--copy-out\", \"{from}:{to}\"]`.",
        "from name to"},
       {Section::hooks, "export-archive",
        "As `export`, for a product whose host unpacks what the sandbox packed: {from} is a tar "
        "archive that the sandbox "
        "wrote, and {to} the existing folder to unpack it in.",
        "from name to"},
       {Section::limits, "export-bytes",
        "The most bytes that one export may bring to the host, up to 256 MiB. With none declared, "
        "publish.oversize is "
        "open if 16 MiB arrive."}}};
}

}  // namespace esc::vectors
