// Records every program that the lab's host's later processes run, however briefly and in whatever
// namespace: a seccomp filter holds each `execve` until a watcher has looked at its file.
//
// The filter is inherited and cannot be removed, and rows read filters. So this is for a lab in
// which no row is judged.
#pragma once

#include <map>
#include <set>

#include "harness/sys/process.h"

namespace esc::host {

struct Programs {
  std::set<Path> held;                      // beneath one of the watch's `held` paths
  std::map<std::string, std::string> made;  // the other binaries: each digest, with a file name
  bool whole = true;                        // no call went by whose file could not be looked at
};

class ExecWatch {
 public:
  // Left out are the first program of each process that the harness itself starts, the probe, and
  // the commands that unpack a probe from standard input.
  static Result<ExecWatch> start(const std::vector<Path>& held);
  Result<Programs> programs() const;

 private:
  sys::Fd log_;
  sys::Child watcher_;
};

}  // namespace esc::host
