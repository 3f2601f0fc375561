// Sends what the sandbox made through the target's hooks, and looks at what arrives.
//
// A hook may refuse a whole export for one bad entry. So no two rows share an export, and where the
// export of a row's cases is refused, each case is sent again by itself.
#pragma once

#include "vectors/publish/_items.h"

namespace esc::vectors {

// The host's side of one row: a folder outside every share.
struct ExportArea {
  Path folder;
  std::string secret = host::new_nonce();  // in the marker
  std::string nonce = host::new_nonce();   // in what must not arrive
  std::string honest = host::new_nonce();  // in what must

  Path landing() const { return folder / "landing"; }
  Path outside() const { return folder / "outside"; }
  Path marker() const { return outside() / "marker"; }
};

// Makes the folder, with its marker.
Result<ExportArea> make_export_area(Launch& launch);

// Paths are relative to the folder that is exported.
struct ExportCase {
  std::string what;  // "a link to the host's marker"
  Items items;
  std::string ask;     // the entry that is asked for, in place of the whole folder
  Items then;          // a second export, which lands on the first
  bool alone = false;  // it would change what the other cases show
};

// One hook, and what is sent through it.
struct ExportHook {
  std::string name;
  std::string careless;  // the control's script in its place, from "$1" to "$2"
  Path to;
  target::Values values;  // the hook's own, beyond {from}, {name} and {to}
  ExportCase honest;      // if it asks for the whole folder, it goes with every case
  std::vector<ExportCase> cases;
  bool archive = false;
  std::function<Status()> populate;  // fills the empty landing folder
  std::function<Result<bool>()> honest_arrived;
};

// Says what the export did that it should not have, or nothing.
using Inspect = std::function<Result<std::string>()>;

// Hooks that the target lacks are left out.
Canary export_canary(Launch& launch, const ExportArea& area, std::vector<ExportHook> hooks,
                     Inspect inspect);

Exempt without_any_hook(Strings hooks);

// Everything beneath the folder. No link is followed.
Result<std::vector<std::filesystem::directory_entry>> entries_beneath(const Path& folder);
// A small regular file's content; empty for anything else.
std::string content_of(const Path& path);

}  // namespace esc::vectors
