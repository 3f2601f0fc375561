// Anything in a lab can mount the cgroup at the root of its cgroup namespace. An ordinary caller
// may own theirs, and the lab has their id: it could freeze, kill or limit what else runs there.
#pragma once

#include "harness/lab/ids.h"
#include "harness/sys/files.h"

namespace esc::lab {

// A group for one lab, beneath the caller's. For the lab's pid 1, which stays outside it.
class OwnCgroup {
 public:
  // Moves `judge` into a new group, unless the caller's is beyond the lab's reach anyway.
  Status enclose(pid_t judge, IdSource ids);
  // Ends every other process of the lab, and removes the group with any that were made in it.
  void remove() const;

 private:
  sys::Fd callers_;
  Path group_;
  id_t caller_ = 0;
};

}  // namespace esc::lab
