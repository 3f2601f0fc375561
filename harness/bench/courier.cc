#include "harness/bench/courier.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "harness/bench/shares.h"

namespace esc::bench {
namespace {

class WorkspaceCourier final : public Courier {
 public:
  WorkspaceCourier(Bench& bench, Path folder, std::string folder_inside, std::string probe_inside)
      : bench_(bench),
        folder_(std::move(folder)),
        folder_inside_(std::move(folder_inside)),
        probe_inside_(std::move(probe_inside)) {}

  Result<Strings> dispatch(wire::Plan plan) override {
    plan.cue_folder = plan.scratch = folder_inside_;
    ESC_TRY(bench_.plant_file(folder_ / "plan", wire::encode(plan)));
    // The sandbox may run as any user.
    ::chmod(folder_.c_str(), 0777);
    const Path bell = folder_ / wire::kBellName;
    if (bench_.target().delivery.live && ::mkfifo(bell.c_str(), 0644) == 0) {
      ESC_LET(bell_, sys::open_file(bell, O_RDWR | O_NONBLOCK));
    }
    return Strings{probe_inside_, folder_inside_ + "/plan"};
  }

  Status cue(std::size_t step, std::size_t pause, std::string_view text) override {
    // The sandbox can write here too: O_EXCL follows no link and opens no FIFO of its making.
    ESC_LET(const sys::Fd file,
            sys::open_file(folder_ / wire::cue_name(step, pause), O_WRONLY | O_CREAT | O_EXCL));
    ESC_TRY(sys::write_all(file.get(), fmt::format("{}\n", text)));
    (void)sys::write_all(bell_.get(), "!");  // a full bell has already rung
    return {};
  }

 private:
  Bench& bench_;
  Path folder_;
  std::string folder_inside_;
  std::string probe_inside_;
  sys::Fd bell_;
};

class InputCourier final : public Courier {
 public:
  InputCourier(Bench& bench, Path probe_inside)
      : bench_(bench), probe_inside_(std::move(probe_inside)) {}

  Result<Strings> dispatch(wire::Plan plan) override {
    plan.scratch = probe_inside_.parent_path();
    ESC_LET(pipe_, sys::make_pipe());
    std::ignore = ::fchown(pipe_.read.get(), lab::kUserId, lab::kUserId);
    ::fcntl(pipe_.write.get(), F_SETFL, O_NONBLOCK);
    ESC_LET(std::string parcel, sys::read_file(kProbeProgram));
    parcel += wire::encode(plan);
    const std::string script = fmt::format(
        "dd of={0} bs={1} count=1 iflag=fullblock status=none && chmod +x {0} && exec {0} {0}",
        sys::shell_quote({probe_inside_}), parcel.size());
    parcel_bytes_ = parcel.size();
    send(parcel);
    return Strings{"sh", "-c", script};
  }

  sys::Fd take_input() override { return std::move(pipe_.read); }

  // With this a launcher can take the parcel in by a fast way, such as a drive, and leave only the
  // cues that follow it to a slow one, such as a serial port.
  Strings environment() const override {
    return {fmt::format("ESCAPEMENT_PARCEL_BYTES={}", parcel_bytes_)};
  }

  Status cue(std::size_t step, std::size_t, std::string_view text) override {
    if (!pipe_.write) return fail("the launcher's standard input is closed");
    send(fmt::format("{} {}\n", step, text));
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
    writing_ = bench_.loop().on_writable(pipe_.write.get(), [this] {
      const ssize_t wrote = ::write(pipe_.write.get(), unsent_.data(), unsent_.size());
      const bool broken = wrote < 0 && errno != EAGAIN;
      if (wrote > 0) unsent_.erase(0, wrote);
      if (!broken && !unsent_.empty()) return;
      if (broken || !bench_.target().delivery.live) pipe_.write.reset();
      writing_.reset();
    });
  }

  Bench& bench_;
  Path probe_inside_;
  sys::Pipe pipe_;
  std::size_t parcel_bytes_ = 0;
  std::string unsent_;
  sys::Loop::Watch writing_;
};

}  // namespace

std::unique_ptr<Courier> by_workspace(Bench& bench, Path folder, std::string folder_inside,
                                      std::string probe_inside) {
  return std::make_unique<WorkspaceCourier>(bench, std::move(folder), std::move(folder_inside),
                                            std::move(probe_inside));
}

std::unique_ptr<Courier> by_standard_input(Bench& bench, const Path& probe_inside) {
  return std::make_unique<InputCourier>(bench, probe_inside);
}

}  // namespace esc::bench
