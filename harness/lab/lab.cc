#include "harness/lab/lab.h"

#include <linux/keyctl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <csignal>

#include "harness/lab/devices.h"
#include "harness/lab/ids.h"
#include "harness/lab/root.h"
#include "harness/lab/seal.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/lines.h"
#include "harness/sys/loop.h"
#include "harness/sys/process.h"

namespace esc::lab {
namespace {

using namespace std::chrono_literals;

// In the lab's pid 1, before it becomes the program again and so forgets the caller's environment.
Status move_in(const Spec& spec, const Ids& ids, const Path& program, const sys::Fd& device_nodes) {
  ::umask(022);
  if (::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    return fail_errno("cannot make the lab's mounts private");
  }
  ESC_LET(const Parts parts, gather_parts(spec, program, device_nodes));
  ESC_TRY(become_lab_root(ids));
  ESC_TRY(build_root(spec, parts));
  if (::setsid() < 0) return fail_errno("setsid");
  if (::syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, nullptr) < 0) {
    return fail_errno("cannot give the lab its own keyring");
  }
  return {};
}

// Passes on what can be read; at the end of the stream, stops watching.
sys::Loop::Watch follow(sys::Loop& loop, sys::Fd& fd, sys::Loop::Watch& watch, OnLine sink) {
  return loop.on_readable(fd.get(), [&fd, &watch, sink = std::move(sink)] {
    std::array<char, 16 * sys::kKiB> block;
    const ssize_t got = ::read(fd.get(), block.data(), block.size());
    if (got > 0) return sink({block.data(), static_cast<std::size_t>(got)});
    watch.reset();
  });
}

}  // namespace

Status run(const Job& job, const OnLine& on_line) {
  std::signal(SIGCHLD, SIG_DFL);  // if a caller left it ignored, no child could be waited for
  ESC_LET(const Ids ids, job.spec.real_root ? Ids{.source = IdSource::real} : choose_ids());
  ESC_LET(sys::Pipe lifeline, sys::make_pipe());
  ESC_LET(sys::Pipe output, sys::make_pipe());
  ESC_LET(sys::Pipe complaints, sys::make_pipe());
  ESC_LET(const sys::Fd input, sys::memory_file(job.input));
  const sys::Fd device_nodes = private_device_nodes(job.spec);
  const Path program = sys::program_folder();

  unsigned long namespaces =
      CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS;
  if (!job.spec.real_root) namespaces |= CLONE_NEWUSER | CLONE_NEWCGROUP;
  auto init = sys::spawn({
      .argv = {model::kLabProgram, std::string(kInitWord), job.task,
               std::to_string(job.spec.deadline.count()), std::string(sys::name_of(ids.source)),
               std::string(sys::name_of(job.spec.workload))},
      .fds = {{2, complaints.write.get()},
              {kLifelineFd, lifeline.read.get()},
              {kInputFd, input.get()},
              {kOutputFd, output.write.get()}},
      .namespaces = namespaces,
      .adopt = [&](pid_t pid) { return map_ids(ids, pid); },
      .prepare = [&] { return move_in(job.spec, ids, program, device_nodes); },
  });
  if (!init) return fail("the lab cannot be built: {}", init.error().message);
  output.write.reset();
  complaints.write.reset();

  sys::Loop loop;
  sys::LineSplitter lines(kLongestLine, on_line);
  std::string said;
  sys::Loop::Watch reading;
  sys::Loop::Watch listening;
  reading = follow(loop, output.read, reading, [&](std::string_view bytes) { lines.feed(bytes); });
  listening = follow(loop, complaints.read, listening, [&](std::string_view bytes) {
    if (said.size() < 4 * sys::kKiB) said += bytes;
  });
  // The lab keeps its own deadline; this one is for a pid 1 that has been stopped.
  if (!loop.run_until([&] { return !reading && !listening; },
                      sys::Clock::now() + job.spec.deadline + 2s)) {
    return fail("the lab did not end at its deadline");
  }
  const sys::Ending ending = init->wait();
  if (ending.success()) return {};
  if (said.empty()) return fail("the lab {}", ending.text());
  return Error{std::string(sys::trim(said)),
               !ending.signalled && ending.code == kUnsealed ? kUnsealed : 0};
}

}  // namespace esc::lab
