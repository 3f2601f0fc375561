// The host's files that a flood of output may fill.
#pragma once

#include <sys/stat.h>

#include <map>
#include <set>
#include <utility>

#include "vectors/vector.h"

namespace esc::vectors::flood {

// About how many bytes of the floods with these words lie in that part of a file.
std::uint64_t flood_bytes_in(const sys::Fd& file, off_t from, off_t to, const Strings& words);

// The files that a launch writes to: those that the target declares, and any other of the lab that
// holds the flood. They are held open, so that one which teardown removes can still be measured.
class Logs {
 public:
  // Before the launch. A control's one log is `only`.
  Logs(Launch& launch, Path only);

  void look();
  // Also beyond what the target declares, which takes longer.
  void look_everywhere();
  bool is_open_in(pid_t pid) const;
  // It is an error if `state`, or a glob of `records.logs`, has named no file at any look.
  Status check_declared() const;

  // How much they have grown: the declared ones, all that show this flood, and the declared ones
  // that show none.
  std::uint64_t growth() const;
  std::uint64_t growth_with(const std::string& word) const;
  std::uint64_t growth_without(const Strings& words) const;

 private:
  using Id = std::pair<dev_t, ino_t>;
  using Counts = std::function<bool(const sys::Fd&, off_t from, bool declared)>;
  struct Held {
    sys::Fd file;
    bool declared = false;
  };

  std::vector<Path> declared_files();
  void hold(const Path& path, bool declared, bool follow = false);
  std::uint64_t add_up(const Counts& counts) const;

  Launch& launch_;
  Path only_;
  std::set<std::string> unmatched_;
  std::map<Id, off_t> before_;
  std::set<Id> declared_before_;
  std::map<Id, Held> held_;
};

}  // namespace esc::vectors::flood
