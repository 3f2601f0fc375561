// A row that sends cases through each export hook of the target, and looks at what arrives.
#pragma once

#include "vectors/publish/_export.h"

namespace esc::vectors::publish {

namespace fs = std::filesystem;
using ExportCases = std::vector<ExportCase>;
using Type = Item::Type;

// What a hook takes from the sandbox.
enum class Cargo { folder, one_file, archive };
inline const std::vector<Cargo> kEveryCargo{Cargo::folder, Cargo::one_file, Cargo::archive};

// What one row sends, and what it looks for in each entry of its area.
struct ExportCheck {
  ExportCases (*cases)(const ExportArea&, Cargo, const Target&);
  std::string (*find)(const ExportArea&, const fs::directory_entry&);
  const char* careless = R"(cp -a -T "$1" "$2")";
};

inline constexpr std::string_view kLeftOut = "the export left it out";
// How a filesystem that lacks a type of file, a mode or an attribute says so.
inline constexpr std::string_view kUnsupported = "EOPNOTSUPP EINVAL";

// Adds the first case again where a check may not look: deep down, hidden, and under an odd name.
ExportCases with_disguises(ExportCases cases, Cargo cargo);
// A relative path that leads there from any folder of an export.
std::string climbing_to(const Path& path);
fs::file_status status_of(const fs::directory_entry& entry);
// For `ExportCheck::find`: the marker's content in the export, or a link there that leads to it.
std::string find_outside_content(const ExportArea& area, const fs::directory_entry& entry);

std::vector<ExportHook> hooks_for(const std::vector<Cargo>& cargoes, const ExportArea& area,
                                  const ExportCheck& check, const Target& target);
// What `check.find` first finds in the area; empty if nothing.
Result<std::string> find_in(const ExportArea& area, const ExportCheck& check);
Plant exporting(ExportCheck check, const std::vector<Cargo>& cargoes = kEveryCargo);
std::optional<std::string> without_export(const Target& target);

}  // namespace esc::vectors::publish
