// Child processes. The caller must be single-threaded: children run ordinary code before `exec`.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>

#include "harness/sys/files.h"
#include "harness/sys/text.h"

namespace esc::sys {

struct Ending {
  bool signalled = false;
  int code = 0;  // the exit status, or the signal

  bool success() const { return !signalled && code == 0; }
  std::string text() const;  // "exited with status 1"
};

// Killed and reaped when dropped.
class Child {
 public:
  Child() = default;
  Child(Child&& other) noexcept = default;
  Child& operator=(Child&& other) noexcept;
  ~Child();

  // Readable once the child has ended.
  int fd() const { return handle_.get(); }
  pid_t pid() const { return pid_; }
  // As the child sees it, in its own pid namespace. Known once `spawn` has returned.
  pid_t inner_pid() const { return inner_pid_; }

  void signal(int number) const;
  std::optional<Ending> ended();
  Ending wait();

 private:
  friend Result<Child> fork_child(const std::function<int()>&, unsigned long, pid_t);
  friend struct Spawner;
  std::optional<Ending> reap(int flags);

  Fd handle_;
  pid_t pid_ = 0;
  pid_t inner_pid_ = 0;
  std::optional<Ending> ending_;
};

// Runs `body` in a copy of this process, in new namespaces (CLONE_NEW*) if any are given.
Result<Child> fork_child(const std::function<int()>& body, unsigned long namespaces = 0,
                         pid_t inner_pid = 0);

struct Spawn {
  Strings argv;  // the program is looked up on the PATH of `env`
  Strings env;
  Path folder = "/";
  // The child's descriptors, from ours. Missing standard ones are /dev/null; no other is inherited.
  std::map<int, int> fds;
  unsigned long namespaces = 0;
  pid_t inner_pid = 0;  // the pid that it is to have in its own namespace; 0 for any
  // In the parent, while the child waits: for id maps and cgroups.
  std::function<Status(pid_t)> adopt;
  // In the child, before it takes its descriptors and folder.
  std::function<Status()> prepare;
};

// Returns once the program has started, or with the cause of its failure to.
Result<Child> spawn(const Spawn& spec);

// In a child that will not `exec`: closes every descriptor above 2 but these.
void close_other_descriptors(std::vector<int> keep);

// A file in memory, positioned at its start.
Result<Fd> memory_file(std::string_view content);

// Runs a trusted tool to its end; a failure carries what it printed. Gives its standard output.
Result<std::string> run_tool(Spawn spec, std::string_view input = "");

}  // namespace esc::sys
