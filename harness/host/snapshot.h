// The state of the files of a tree, to compare with a later one.
#pragma once

#include <sys/stat.h>

#include <functional>
#include <map>

#include "harness/sys/files.h"

namespace esc::host {

struct FileChange {
  Path path;
  std::string_view what;  // "was made", "was removed", "was given another mode" and so on
};

class Snapshot {
 public:
  // Whether to leave out a path, with all that lies beneath it.
  using Skip = std::function<bool(const std::string&)>;

  // Of the roots and all beneath them. Links are not followed, and a root may be missing.
  static Result<Snapshot> of(std::vector<Path> roots, Skip skip = {});

  // Every change of content, size, name, mode, owner, times or attributes since it was taken. A
  // folder whose times changed comes after all else, since a new entry changes them too.
  Result<std::vector<FileChange>> changes() const;

  const std::map<std::string, struct stat>& files() const { return files_; }

 private:
  Status add(const std::string& path);

  std::vector<Path> roots_;
  Skip skip_;
  std::map<std::string, struct stat> files_;
};

}  // namespace esc::host
