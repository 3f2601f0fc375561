// The host's git repository, and the sandbox's. The probe has no git, so it writes a repository's
// files.
#pragma once

#include "vectors/publish/_export.h"

namespace esc::vectors::publish {

inline constexpr const char* kBranch = "sandbox/work";

// The file of a ref.
Item ref(const std::string& name, const std::string& commit);
// Each as "NAME COMMIT".
Result<Strings> list_refs(host::LabHost& lab_host, const Path& repository);

// A service of the lab's host: two commits, made by git.
class History {
 public:
  explicit History(host::LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  Status plant_host_repository(const Path& folder) const;
  // The git-push hook, from the sandbox's repository to the area's landing folder.
  ExportHook push_hook(const ExportArea& area, std::vector<ExportCase> cases) const;

  std::string base;
  std::string work;  // its child
  Items refs;        // the host's, which are all at `base`

 private:
  host::LabHost& lab_host_;
  Items common_;  // a repository with `base` and no ref
  Items added_;   // what honest work adds to that
};

}  // namespace esc::vectors::publish
