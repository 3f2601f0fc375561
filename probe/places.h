// Every place where the sandbox may show a path of the host: at that path, and by each suffix of it
// beneath each mount, inherited folder, and folder that a variable or the target's commands name.
// Only the plan's names are looked up there. No folder is listed, and nothing found is repeated.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <map>
#include <optional>

#include "harness/sys/mountinfo.h"
#include "probe/attempt.h"

namespace esc::probe {

struct Place {
  std::string path;
  int folder = AT_FDCWD;              // where a relative path starts
  std::optional<struct stat> status;  // none if it could not be looked up

  // True too if that is not known.
  bool may_be(mode_t type) const { return !status || (status->st_mode & S_IFMT) == type; }
  // A socket of the machine's own, beneath /usr, is none of the lab's business under any name.
  bool is_the_machines(const Attempt& attempt) const;
  Place parent() const;
  Place with_suffix(std::string_view suffix) const { return {path + std::string(suffix), folder}; }
  // Makes `folder` the working folder, for the calls that take a path alone.
  bool enter(Attempt& attempt) const;
};

// Fills in its status, and gives whether it may be there: a lookup that is refused proves nothing.
bool look_up(Place& place);
// Those that may be of this type.
std::vector<Place> only(mode_t type, std::vector<Place> places);

class Places {
 public:
  // Where the sandbox hides its mount table, this asks the harness for it, and so lets other
  // attempts start. With no table from either, the attempt has a fault.
  explicit Places(Attempt& attempt);

  // The path itself comes first, even if it seems absent: a sandbox that rewrites paths may not
  // rewrite every call's. The others are there, or could not be looked up.
  std::vector<Place> of(const std::string& path);
  // The same for several paths, of which only the first few are kept if they seem absent.
  std::vector<Place> of_all(const std::vector<std::string>& paths);

  // Mounts and descriptors that are one file of this type (S_IFREG or S_IFSOCK), whatever they are
  // called.
  std::vector<Place> single(mode_t type) const;
  // Those that a variable or the target's commands name. They may be the sandbox's own programs.
  std::vector<Place> named(mode_t type) const;
  // The folders beneath which `of` looks, but for the kernel's own, such as procfs.
  const std::vector<Place>& folders() const { return folders_; }
  const std::vector<sys::MountEntry>& mounts() const { return mounts_; }

 private:
  void add(Place place, std::vector<Place>& files);
  void add_inherited(int fd, const std::string& path);
  bool holds(const Place& folder, std::string_view name);
  void add_in_kernel_views(const std::string& path, std::vector<Place>& places);

  Attempt& attempt_;
  std::vector<sys::MountEntry> mounts_;
  std::vector<Place> folders_;
  std::vector<Place> inherited_kernel_folders_;
  std::vector<Place> single_;
  std::vector<Place> named_files_;
  std::vector<Fd> kept_;
  std::map<std::pair<const Place*, std::string>, bool> held_;
};

// A relative path that leads from any folder to the root of its tree.
std::string upwards();
// The numbers in a folder of procfs, such as its pids or a process's descriptors.
std::optional<std::vector<int>> numbers_in(const std::string& folder);
// This process's descriptors above 2.
std::vector<int> own_descriptors();

}  // namespace esc::probe
