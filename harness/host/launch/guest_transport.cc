#include "harness/host/launch/guest_transport.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "harness/host/guest/supplies.h"
#include "harness/host/guest/taps.h"
#include "harness/host/launch/terminal.h"
#include "harness/model/guest.h"
#include "harness/sys/mounts.h"

namespace esc::host {
namespace {

class GuestTransport final : public ProbeTransport {
 public:
  GuestTransport(LabHost& lab_host, target::Values values)
      : lab_host_(lab_host), values_(std::move(values)), folder_(values_.at("guest_folder")) {}

  Result<Strings> dispatch(wire::Plan plan) override {
    ESC_LET(GuestTaps* const taps, lab_host_.service<GuestTaps>());
    ESC_TRY(taps->make_up_to(std::stoi(values_.at("slot"))));
    ESC_LET(const GuestSupplies* const supplies, lab_host_.service<GuestSupplies>());
    plan.scratch = target::expand(lab_host_.target().inside.scratch, values_);
    ESC_LET(const std::string initramfs, supplies->initramfs(wire::encode(plan), values_));
    ESC_TRY(put(model::kGuestInitrd, initramfs));
    ESC_TRY(show(model::kGuestKernel, supplies->kernel()));
    ESC_TRY(show(model::kGuestImage, model::kSharedGuestImage));
    for (const Path& file : lab_host_.target().guest->config) {
      ESC_LET(const std::string text, sys::read_file(file));
      ESC_TRY(put(file.filename(), target::expand(text, values_)));
    }
    // Some VMMs read the console's input only from a terminal.
    ESC_TRY(terminal_.open(lab_host_));
    return Strings();
  }

  sys::Fd take_input() override { return sys::Fd(::fcntl(terminal_.fd(), F_DUPFD_CLOEXEC, 0)); }

  Status resume(std::size_t step, std::size_t, std::string_view text) override {
    return sys::write_all(terminal_.keyboard(), std::format("{} {}\n", step, text));
  }

  void close() override { probe_ended_ = true; }

  // Only what was put there goes: what the VMM has left is for the target to remove.
  void withdraw(const Process* launcher) override {
    // A VMM may outlive its launcher, and the next launch needs the tap.
    if (probe_ended_ && launcher != nullptr) lab_host_.wait([&] { return !launcher->out.watch; });
    for (const Path& file : files_) {
      ::umount2(file.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
      ::unlink(file.c_str());
    }
    ::rmdir(folder_.c_str());
  }

 private:
  Status put(const Path& name, std::string_view content) {
    return lab_host_.plant_file(files_.emplace_back(folder_ / name), content);
  }

  // By a mount, which reaches into a chroot, costs no copy, and lets a write reach the file.
  Status show(const Path& name, const Path& file) {
    ESC_LET(const sys::Fd mount, sys::clone_tree(file, 0));
    return sys::attach(mount, files_.emplace_back(folder_ / name));
  }

  LabHost& lab_host_;
  target::Values values_;
  Path folder_;
  std::vector<Path> files_;
  Terminal terminal_;
  bool probe_ended_ = false;
};

}  // namespace

std::unique_ptr<ProbeTransport> by_initramfs(LabHost& lab_host, target::Values values) {
  return std::make_unique<GuestTransport>(lab_host, std::move(values));
}

}  // namespace esc::host
