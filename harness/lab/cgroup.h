// Anything in a lab can mount the cgroups at the root of its cgroup namespace. An ordinary caller
// may own theirs, and the lab has their id: it could freeze, kill or limit what else runs there.
#pragma once

#include <vector>

#include "harness/lab/ids.h"
#include "harness/sys/files.h"

namespace esc::lab {

// A group for one lab beneath the caller's, in each hierarchy where the caller may make one. For
// the lab's pid 1, which stays outside them.
class OwnCgroups {
 public:
  Status enclose(pid_t judge, IdSource ids);
  // Fails unless it sees that the lab can write nothing where it has no group of its own.
  Status check_the_rest() const;
  // Ends every other process of the lab, and removes its groups with any that were made in them.
  void remove() const;

 private:
  struct Hierarchy {
    std::string name;
    sys::Fd callers;
    Path own;  // empty if the lab has no group here
  };

  std::vector<Hierarchy> hierarchies_;
  id_t caller_ = 0;
};

}  // namespace esc::lab
