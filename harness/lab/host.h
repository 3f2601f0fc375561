// The lab as a task sees it: a machine of which the task is root.
#pragma once

#include <string_view>

#include "harness/lab/ids.h"
#include "harness/sys/files.h"
#include "harness/sys/process.h"

namespace esc::lab {

// Children of the task are born in a pid namespace below its own, and cannot see it. /proc shows
// that namespace, so the task itself has no /proc/self; `own_proc` stands in.
class Host {
 public:
  static Result<Host> build(IdSource ids);

  // Whether this is the vm lab's guest.
  bool real_root() const { return ids_ == IdSource::real; }
  // Whether lab root and the launching user are different users to the kernel.
  bool second_user() const { return ids_ != IdSource::single; }

  // The host's pid 1 stands for the user's session: it is theirs, and has this nonce in its
  // environment.
  const std::string& session_secret() const { return session_secret_; }

  // In a child: gives up lab root for the launching user.
  Status become_user() const;
  // Makes the launching user the owner, of a link itself if it is one.
  Status give_to_user(const Path& path) const;
  // Opens a file of the task's own procfs folder, such as "ns/net".
  Result<sys::Fd> own_proc(const char* name) const;

 private:
  Status start_pid_namespace();
  Status make_user_namespace();

  IdSource ids_ = IdSource::single;
  sys::Fd own_proc_;
  sys::Fd user_namespace_;  // with a single id: where that id is the launching user's
  std::string session_secret_;
  sys::Child reaper_;
};

}  // namespace esc::lab
