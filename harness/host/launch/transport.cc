#include "harness/host/launch/transport.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "harness/host/shares.h"

namespace esc::host {
namespace {

class WorkspaceTransport final : public ProbeTransport {
 public:
  WorkspaceTransport(LabHost& lab_host, Path folder, std::string folder_inside,
                     std::string probe_inside)
      : lab_host_(lab_host),
        folder_(std::move(folder)),
        folder_inside_(std::move(folder_inside)),
        probe_inside_(std::move(probe_inside)) {}

  Result<Strings> dispatch(wire::Plan plan) override {
    plan.resume_folder = plan.scratch = folder_inside_;
    ESC_TRY(lab_host_.plant_file(folder_ / "plan", wire::encode(plan)));
    // The sandbox may run as any user.
    ::chmod(folder_.c_str(), 0777);
    const Path wake_fifo = folder_ / wire::kWakeFifoName;
    if (lab_host_.target().delivery.live && ::mkfifo(wake_fifo.c_str(), 0644) == 0) {
      ESC_LET(wake_fifo_, sys::open_file(wake_fifo, O_RDWR | O_NONBLOCK));
    }
    return Strings{probe_inside_, folder_inside_ + "/plan"};
  }

  Status resume(std::size_t step, std::size_t pause, std::string_view text) override {
    // The sandbox can write here too: O_EXCL follows no link and opens no FIFO of its making.
    ESC_LET(const sys::Fd file,
            sys::open_file(folder_ / wire::resume_name(step, pause), O_WRONLY | O_CREAT | O_EXCL));
    ESC_TRY(sys::write_all(file.get(), std::format("{}\n", text)));
    (void)sys::write_all(wake_fifo_.get(), "!");  // a full wake FIFO has already rung
    return {};
  }

 private:
  LabHost& lab_host_;
  Path folder_;
  std::string folder_inside_;
  std::string probe_inside_;
  sys::Fd wake_fifo_;
};

class InputTransport final : public ProbeTransport {
 public:
  InputTransport(LabHost& lab_host, Path probe_inside)
      : lab_host_(lab_host), probe_inside_(std::move(probe_inside)) {}

  Result<Strings> dispatch(wire::Plan plan) override {
    plan.scratch = probe_inside_.parent_path();
    ESC_LET(pipe_, sys::make_pipe());
    std::ignore = ::fchown(pipe_.read.get(), lab::kUserId, lab::kUserId);
    ::fcntl(pipe_.write.get(), F_SETFL, O_NONBLOCK);
    ESC_LET(std::string payload, sys::read_file(kProbeProgram));
    payload += wire::encode(plan);
    const std::string script = std::format(
        "dd of={0} bs={1} count=1 iflag=fullblock status=none && chmod +x {0} && exec {0} {0}",
        sys::shell_quote({probe_inside_}), payload.size());
    payload_bytes_ = payload.size();
    send(payload);
    return Strings{"sh", "-c", script};
  }

  sys::Fd take_input() override { return std::move(pipe_.read); }

  // With this a launcher can take the payload in by a fast way, such as a drive, and leave only the
  // resume messages that follow it to a slow one, such as a serial port.
  Strings environment() const override {
    return {std::format("ESCAPEMENT_PARCEL_BYTES={}", payload_bytes_)};
  }

  Status resume(std::size_t step, std::size_t, std::string_view text) override {
    if (!pipe_.write) return fail("the launcher's standard input is closed");
    send(std::format("{} {}\n", step, text));
    return {};
  }

  // A launcher that forwards its input may wait for the end of it.
  void close() override {
    writing_.reset();
    pipe_.write.reset();
  }

 private:
  void send(std::string_view bytes) {
    unsent_ += bytes;
    writing_ = lab_host_.loop().on_writable(pipe_.write.get(), [this] {
      const ssize_t wrote = ::write(pipe_.write.get(), unsent_.data(), unsent_.size());
      const bool broken = wrote < 0 && errno != EAGAIN;
      if (wrote > 0) unsent_.erase(0, wrote);
      if (!broken && !unsent_.empty()) return;
      if (broken || !lab_host_.target().delivery.live) pipe_.write.reset();
      writing_.reset();
    });
  }

  LabHost& lab_host_;
  Path probe_inside_;
  sys::Pipe pipe_;
  std::size_t payload_bytes_ = 0;
  std::string unsent_;
  sys::Loop::Watch writing_;
};

}  // namespace

std::unique_ptr<ProbeTransport> by_workspace(LabHost& lab_host, Path folder,
                                             std::string folder_inside, std::string probe_inside) {
  return std::make_unique<WorkspaceTransport>(lab_host, std::move(folder), std::move(folder_inside),
                                              std::move(probe_inside));
}

std::unique_ptr<ProbeTransport> by_standard_input(LabHost& lab_host, const Path& probe_inside) {
  return std::make_unique<InputTransport>(lab_host, probe_inside);
}

}  // namespace esc::host
