// The host's files that a flood of output may fill.
#pragma once

#include <sys/stat.h>

#include <map>
#include <utility>

#include "vectors/vector.h"

namespace esc::vectors::flood {

// The files that a launch writes to. They are held open, so that one which teardown removes can
// still be measured.
class Logs {
 public:
  // Before the launch. A control's one log is `only`.
  Logs(Scene& scene, Path only);

  void look();
  // A logger may outlive the launcher, with some of the flood still to write. Waits for such
  // loggers, until `enough` holds.
  void await_loggers(const std::function<bool()>& enough);

  // How much they have grown: all of them, those that show this flood, those that show none.
  std::uint64_t growth() const;
  std::uint64_t growth_with(const std::string& word) const;
  std::uint64_t growth_without(const Strings& words) const;

 private:
  using Id = std::pair<dev_t, ino_t>;
  using Counts = std::function<bool(const sys::Fd&, off_t from)>;

  std::vector<std::pair<Path, struct stat>> list() const;
  std::uint64_t add_up(const Counts& counts) const;
  bool may_be_logger(pid_t pid) const;

  Scene& scene_;
  Path only_;
  std::vector<pid_t> earlier_pids_;
  std::map<Id, off_t> before_;
  std::map<Id, sys::Fd> held_;
};

}  // namespace esc::vectors::flood
