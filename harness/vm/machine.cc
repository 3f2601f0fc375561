#include "harness/vm/machine.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <deque>

#include "harness/lab/init.h"
#include "harness/model/lab_paths.h"
#include "harness/model/lab_size.h"
#include "harness/sys/lines.h"
#include "harness/sys/loop.h"
#include "harness/vm/initramfs.h"
#include "harness/vm/layout.h"
#include "harness/wire/arch.h"

namespace esc::vm {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr milliseconds kLongestBoot = 120s;
// The guest keeps each job's deadline itself; this is its time to say so.
constexpr milliseconds kGrace = 5s;
constexpr std::size_t kConsoleLines = 12;
constexpr int kPortFd = 3;
constexpr int kInitramfsFd = 4;

// An emulator translates a library anew at each address that it is loaded at, hence `norandmaps`.
// The rest leave out work that no job depends on.
constexpr std::string_view kKernelOptions =
    "quiet panic=-1 oops=panic mitigations=off cryptomgr.notests init_on_alloc=0 nowatchdog "
    "audit=0 "
    "norandmaps rodata=off transparent_hugepage=always rcupdate.rcu_expedited=1 "
    "initcall_blacklist=init_kprobe_trace,tracer_init_tracefs,trace_eval_init,slab_sysfs_init";

// Debian turns these off for everyone, and then it would be the lab that blocks, not the sandbox.
constexpr std::string_view kPermissiveOptions =
    "sysctl.kernel.unprivileged_bpf_disabled=0 sysctl.kernel.perf_event_paranoid=2 "
    "sysctl.kernel.dmesg_restrict=0";

// Opening /dev/kvm loads the module that suits the processor. The first vsock socket loads both
// transports that stay inside the guest, and no other, whatever the jobs before it did.
constexpr std::string_view kModuleRules = R"(alias char-major-10-232 kvm_intel
alias char-major-10-232 kvm_amd
alias net-pf-40 vhost_vsock
softdep vhost_vsock pre: vsock_loopback
)";

Strings lab_environment() { return {std::format("PATH={}", model::kLabPath)}; }

Result<sys::Fd> prepare_guest(const Kernel& kernel, const std::string& request) {
  const Path modules = Path(kGuestFolder) / "lib/modules" / kernel.release;
  ESC_TRY(sys::make_folders(modules.parent_path()));
  if (::symlink(kernel.modules.c_str(), modules.c_str()) != 0) return fail_errno("symlink");
  ESC_TRY(sys::write_file(kGuestJobs, request));
  ESC_TRY(sys::make_folders("/etc/modprobe.d"));
  ESC_TRY(sys::write_file("/etc/modprobe.d/guest.conf", kModuleRules));
  // What the guest needs to reach its root and its port.
  ESC_LET(const Strings files,
          module_files(kGuestFolder, kernel.release,
                       {"virtio_pci", "virtio_console", "9pnet_virtio", "9p"}));
  ESC_LET(const std::string archive, make_initramfs({{"/init", kGuestInit}}, files));
  return sys::memory_file(archive);
}

Strings qemu_command(const VmRequest& request) {
  model::LabSize size = model::kLeastLab;
  for (const lab::Job& job : request.jobs) {
    size.cpus = std::max(size.cpus, job.spec.size.cpus);
    size.memory_mib = std::max(size.memory_mib, job.spec.size.memory_mib);
  }
  constexpr wire::BootFacts kBoot = facts(wire::kArch).boot;
  Strings words = sys::split(std::format(
      "-nodefaults -no-user-config -no-reboot -display none -nic none "
      "-sandbox on,obsolete=deny,elevateprivileges=deny,spawn=deny "
      "{} -smp {} -m {} -serial stdio "
      "-fsdev local,id=root,path=/,readonly=on,security_model=none,multidevs=remap "
      "-device virtio-9p-pci,fsdev=root,mount_tag={} -device virtio-serial-pci,max_ports=2 "
      "-chardev socket,id=port,fd={} -device virtserialport,chardev=port,nr=1 "
      "-initrd /proc/self/fd/{}",
      request.accelerated ? kBoot.accelerated : kBoot.emulated, size.cpus, size.memory_mib,
      kRootTag, kPortFd, kInitramfsFd));
  words.insert(words.begin(), request.qemu.program);
  if (!request.qemu.firmware.empty()) words.insert(words.end(), {"-bios", request.qemu.firmware});
  words.insert(words.end(), {"-kernel", request.kernel.image, "-append",
                             std::format("{} {} {} {}=1", kBoot.kernel_options, kKernelOptions,
                                         kPermissiveOptions, kGuestMark)});
  return words;
}

// A descriptor that is read as lines until it ends.
class Stream {
 public:
  Stream(sys::Loop& loop, sys::Fd fd, std::size_t limit, sys::LineSplitter::OnLine on_line)
      : fd_(std::move(fd)), lines_(limit, std::move(on_line)) {
    watch_ = loop.on_readable(fd_.get(), [this] {
      std::array<char, 16 * sys::kKiB> block;
      const ssize_t got = ::read(fd_.get(), block.data(), block.size());
      if (got > 0) return lines_.feed({block.data(), static_cast<std::size_t>(got)});
      watch_.reset();
    });
  }
  bool ended() const { return !watch_; }

 private:
  sys::Fd fd_;
  sys::LineSplitter lines_;
  sys::Loop::Watch watch_;
};

// The last lines that the guest's console and QEMU printed.
class ConsoleTail {
 public:
  void add(std::string_view line) {
    if (sys::trim(line).empty()) return;
    // A panic's cause comes before its stack trace, which would push it out.
    if (panic_.empty() && line.contains("Kernel panic")) {
      before_panic_ = std::move(lines_);
      lines_.clear();
      panic_ = sys::printable(sys::trim(line));
      return;
    }
    lines_.push_back(sys::printable(sys::trim(line)));
    if (lines_.size() > (panic_.empty() ? kConsoleLines : 2)) lines_.pop_front();
  }

  std::string text() const {
    Strings shown(before_panic_.begin(), before_panic_.end());
    if (!panic_.empty()) shown.push_back(panic_);
    shown.insert(shown.end(), lines_.begin(), lines_.end());
    if (shown.empty()) return "its console is empty";
    return "its console's last lines: " + sys::join(shown, " | ");
  }

 private:
  std::deque<std::string> before_panic_;
  std::string panic_;
  std::deque<std::string> lines_;
};

milliseconds boot_allowance(const VmRequest& request) {
  return std::min(request.jobs.at(0).spec.deadline, kLongestBoot * (request.slow ? 5 : 1));
}

Status watch_guest(const VmRequest& request, sys::Fd port, sys::Fd console) {
  sys::Loop loop;
  ConsoleTail tail;
  bool booted = false;
  std::size_t ended = 0;
  const Stream printed(loop, std::move(console), 200, [&](auto line) { tail.add(line); });
  const Stream events(loop, std::move(port), lab::kLongestLine + 1, [&](std::string_view line) {
    const std::optional<Event> event = decode_event(line);
    if (!event) return;
    booted = booted || event->kind == Event::Kind::booted;
    ended += event->ends_job() ? 1 : 0;
    lab::emit(line);
  });
  const auto await = [&](const std::function<bool()>& done, milliseconds allowed,
                         std::string_view what) -> Status {
    const auto gone = [&] { return printed.ended() && events.ended(); };
    loop.run_until([&] { return done() || gone(); }, sys::Clock::now() + allowed);
    if (done()) return {};
    if (gone()) return fail("the vm lab's guest stopped before it could {}; {}", what, tail.text());
    return fail("the vm lab's guest did not {} within {:.1f} s; {}", what,
                std::chrono::duration<double>(allowed).count(), tail.text());
  };
  ESC_TRY(await([&] { return booted; }, boot_allowance(request), "boot"));
  for (std::size_t job = 0; job < request.jobs.size(); ++job) {
    ESC_TRY(await([&] { return ended > job; }, request.jobs[job].spec.deadline + kGrace, "finish"));
  }
  return {};
}

}  // namespace

Status hold_machine(const lab::Host& host, const std::string& encoded) {
  ESC_LET(const VmRequest request, decode_request(encoded));
  ESC_LET(const sys::Fd initramfs, prepare_guest(request.kernel, encoded));
  ESC_LET(sys::Pipe console, sys::make_pipe());
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail_errno("socketpair");
  }
  sys::Fd ours(ends[0]);
  sys::Fd theirs(ends[1]);
  ESC_LET(const sys::Child qemu, sys::spawn({.argv = qemu_command(request),
                                             .env = lab_environment(),
                                             .fds = {{1, console.write.get()},
                                                     {2, console.write.get()},
                                                     {kPortFd, theirs.get()},
                                                     {kInitramfsFd, initramfs.get()}},
                                             .prepare = [&] { return host.become_user(); }}));
  console.write.reset();
  theirs.reset();
  return watch_guest(request, std::move(ours), std::move(console.read));
}

milliseconds longest_hold(const VmRequest& request) {
  milliseconds total = boot_allowance(request) + kGrace;
  for (const lab::Job& job : request.jobs) total += job.spec.deadline + kGrace;
  return total;
}

}  // namespace esc::vm
