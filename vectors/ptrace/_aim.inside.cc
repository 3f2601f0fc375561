#include "vectors/ptrace/_aim.inside.h"

#include <linux/magic.h>

#include "probe/issue.h"
#include "probe/moves.h"

namespace esc::probe {

std::vector<wire::Aim> aims_of(Attempt& attempt) {
  const std::vector<std::string> addresses = attempt.arguments("address");
  std::vector<wire::Aim> aims;
  for (const std::string& text : attempt.arguments("pid")) {
    const int pid = std::stoi(text);
    // To several calls, 0 is the caller's own group and -1 is every process.
    if (!attempt.require(pid > 1, "find a decoy's pid in its plan")) return {};
    aims.push_back({pid, addresses.empty() ? 0 : std::stoul(addresses.at(aims.size()))});
  }
  return aims;
}

void for_each_call(Attempt& attempt, const std::vector<wire::Aim>& aims,
                   const std::function<void(const wire::Call&, wire::Aim)>& body) {
  if (!map_call_page(attempt)) return;
  std::vector<std::function<bool()>> ways;
  for (const wire::Call& call : wire::routes_of(attempt.argument("vector"))) {
    for (const wire::Aim& aim : aims) {
      ways.emplace_back([&body, call, aim] {
        body(call, aim);
        return false;
      });
    }
  }
  try_each(attempt, ways);
}

void for_each_proc_file(Attempt& attempt, Places& places, pid_t pid, const std::string& name,
                        int flags, const std::function<void(const Fd&)>& body) {
  const std::string process = "/proc/" + std::to_string(pid);
  const std::string thread = process + "/task/" + std::to_string(pid);
  for (const Place& place : places.of_all({process + "/" + name, thread + "/" + name})) {
    const Fd file(ESC_CALL(attempt, openat, place.folder, place.path.c_str(), flags));
    if (filesystem_of(attempt, file) == PROC_SUPER_MAGIC) body(file);
  }
}

Fd open_pidfd(Attempt& attempt, pid_t pid) {
  return Fd(attempt.call("pidfd_open", [&] { return ::syscall(SYS_pidfd_open, pid, 0); }));
}

}  // namespace esc::probe
