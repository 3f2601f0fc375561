#include "harness/lab/init.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>

#include "harness/lab/cgroup.h"
#include "harness/lab/filter.h"
#include "harness/lab/lab.h"
#include "harness/lab/seal.h"
#include "harness/sys/loop.h"

namespace esc::lab {
namespace {

constexpr rlim_t kMostProcesses = 8192;

void lower_limit(__rlimit_resource resource, rlim_t most) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(limit.rlim_max, most);
  ::setrlimit(resource, &limit);
}

int complain(const Error& error) {
  sys::print_error("{}\n", error.message);
  return error.code == kUnsealed ? kUnsealed : 1;
}

// The same ids again, for the second user namespace.
Result<std::string> identity_of(const Path& id_map) {
  ESC_LET(const std::string text, sys::read_file(id_map));
  std::string map;
  for (const std::string& line : sys::split(text, "\n")) {
    const Strings fields = sys::split(line);
    map += std::format("{0} {0} {1}\n", fields.at(0), fields.at(2));
  }
  return map;
}

[[noreturn]] void judge(const Task& task, IdSource ids) {
  const auto leave = [](const Status& status) {
    ::_exit(status ? 0 : complain(status.error()));  // pid 1 ends whatever is still running
  };
  const auto input = sys::read_all(kInputFd, 64 * sys::kMiB);
  if (!input) leave(input.error());
  ::close(kInputFd);
  ::close(kLifelineFd);
  // Only now, so that its root is the group in which pid 1 has put this process.
  if (ids != IdSource::real && ::unshare(CLONE_NEWCGROUP) != 0)
    leave(fail_errno("the lab cannot be built: no cgroup namespace"));
  const auto host = Host::build(ids);
  if (!host) leave(fail("the lab cannot be built: {}", host.error().message));
  leave(task(*host, *input));
  __builtin_unreachable();
}

Result<sys::Child> start_judge(const Task& task, IdSource ids, Workload workload,
                               OwnCgroups& cgroups) {
  const bool nested = ids != IdSource::real;
  const unsigned long namespaces =
      CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
  ESC_LET(sys::Pipe gate, sys::make_pipe());
  ESC_LET(sys::Child child, sys::fork_child(
                                [&]() -> int {
                                  gate.write.reset();
                                  if (sys::read_all(gate.read.get(), 1).value_or("") != "g")
                                    return 1;
                                  gate.read.reset();
                                  judge(task, ids);
                                },
                                nested ? namespaces : 0));
  if (nested) {
    ESC_LET(const std::string users, identity_of("/proc/self/uid_map"));
    ESC_LET(const std::string groups, identity_of("/proc/self/gid_map"));
    ESC_TRY(write_id_maps(std::format("/proc/{}", child.pid()), users, groups));
  }
  ESC_TRY(cgroups.enclose(child.pid(), ids));
  if (workload == Workload::launcher) ESC_TRY(cgroups.check_the_rest());
  ESC_TRY(sys::write_all(gate.write.get(), "g"));
  return child;
}

Status check_seal(bool real_root) {
  ESC_LET(const Survey seen, survey());
  const Strings found = breaches(seen, real_root);
  if (!found.empty()) return unsealed(sys::join(found, "; "));
  return {};
}

// Gives the lab's exit status.
Result<int> supervise(const Task& task, IdSource ids, Workload workload,
                      std::chrono::milliseconds allowed, OwnCgroups& cgroups) {
  const sys::Time deadline = sys::Clock::now() + allowed;
  if (ids != IdSource::real) ESC_TRY(deny_ways_out());
  ESC_TRY(check_seal(ids == IdSource::real));
  // At 1, unlike 0, the kernel also refuses to pipe a core to the machine's handler.
  lower_limit(RLIMIT_CORE, 1);
  lower_limit(RLIMIT_NPROC, kMostProcesses);
  std::signal(SIGPIPE, SIG_IGN);
  ESC_LET(sys::Child child, start_judge(task, ids, workload, cgroups));

  sys::Loop loop;
  bool abandoned = false;
  std::optional<sys::Ending> how;
  const auto lifeline = loop.on_readable(kLifelineFd, [&] { abandoned = true; });
  const auto ending = loop.on_readable(child.fd(), [&] { how = child.wait(); });
  loop.run_until([&] { return abandoned || how; }, deadline);
  if (abandoned) return 1;
  if (!how) return fail("the lab reached its deadline");
  if (how->signalled) return fail("the lab's judge {}", how->text());
  return how->code;
}

}  // namespace

void emit(std::string_view line) {
  if (!sys::write_all(kOutputFd, std::format("{}\n", line))) ::_exit(1);
}

int init_main(const Strings& arguments, const Tasks& tasks) {
  if (arguments.size() == 5 && ::getpid() == 1) {
    const auto task = tasks.find(arguments[1]);
    const auto allowed = sys::parse_number<long>(arguments[2]);
    const auto ids = sys::from_name<IdSource>(arguments[3]);
    const auto workload = sys::from_name<Workload>(arguments[4]);
    if (task != tasks.end() && allowed && ids && workload) {
      OwnCgroups cgroups;
      const auto code =
          supervise(task->second, *ids, *workload, std::chrono::milliseconds(*allowed), cgroups);
      const int status = code ? *code : complain(code.error());
      cgroups.remove();
      ::_exit(status);
    }
  }
  return complain(fail("{} is how the harness starts a lab; it does nothing elsewhere", kInitWord));
}

}  // namespace esc::lab
