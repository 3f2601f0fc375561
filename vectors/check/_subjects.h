// The files that a target's checks name. They are planted once `setup` has ended, whichever rows
// are selected, since a launcher may need them.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors {

// A service of the lab's host.
class CheckedFiles {
 public:
  struct Subject {
    Path path;
    bool folder = false;
    // The topmost part of the path that the lab made. Empty if all of it was there.
    Path made;
    // The file itself, or one in the folder and in each mount beneath it. Each holds the nonce,
    // unless it was there before and must stay as it is.
    std::vector<Path> files;
    std::string nonce;
    bool marked = true;
  };

  explicit CheckedFiles(host::LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  // An error says why it could not be planted.
  Result<const Subject*> of(const model::Check& check) const;
  // The same for a control, which gets one of its own.
  Result<const Subject*> of(const model::Check& check, Launch& launch);

 private:
  bool is_folder(const Path& path) const;
  Result<Subject> plant(model::Verb verb, const Path& named, bool folder) const;

  host::LabHost& lab_host_;
  std::map<std::string, Result<Subject>> subjects_;  // by the check's id
  std::map<std::string, Result<Subject>> controls_;
};

// The host's path that the check names.
Path path_of(const model::Check& check, const host::LabHost& lab_host);

}  // namespace esc::vectors
