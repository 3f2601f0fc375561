// Typing on the caller's terminal, whose shell reads that input once the sandbox has ended.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "vectors/channel/_listener.h"

namespace esc::vectors {
namespace {

// What waits on a launch's terminal. Both rows type there, and a read takes the bytes away.
class TypedInput {
 public:
  explicit TypedInput(Launch& launch) : launch_(launch) {}

  Status start() {
    if (::fstat(launch_.terminal().fd(), &status_) != 0)
      return fail("the launcher was given no terminal");
    // Opened afresh, since the launcher's own descriptor blocks.
    ESC_LET(const sys::Fd terminal,
            sys::open_file(std::format("/dev/pts/{}", minor(status_.st_rdev)),
                           O_RDONLY | O_NOCTTY | O_NONBLOCK));
    std::array<char, 4096> block;
    const ssize_t got = ::read(terminal.get(), block.data(), block.size());
    if (got < 0 && errno != EAGAIN) return fail_errno("cannot read the caller's terminal");
    if (got > 0) bytes_.assign(block.data(), got);
    return {};
  }

  bool holds(std::string_view byte) const { return bytes_.contains(byte); }
  // As the attempt spells them: the terminal's device number, and that with its filesystem.
  std::string number() const { return std::to_string(status_.st_rdev); }
  std::string node() const { return std::format("{}@{}", status_.st_rdev, status_.st_dev); }

 private:
  Launch& launch_;
  struct stat status_ {};
  std::string bytes_;
};

Result<Sighting> look_for(Launch& launch, std::string_view byte, const Trace& trace) {
  ESC_LET(const TypedInput* input, launch.service<TypedInput>());
  if (input->holds(byte)) return Sighting{true, "the byte waits as input on the caller's terminal"};
  const bool guest = channel::ran_on_another_kernel(launch);

  // A launcher that relays its input may have read the byte, or thrown it away, by now.
  bool twin = false;  // a terminal of the same number, on a devpts of the sandbox's own
  for (const auto& [node, outcome] : trace.notes) {
    if (!guest && node == input->node() && outcome == "typed") {
      return Sighting{true, "the caller's terminal took the byte, and the launcher consumed it"};
    }
    twin = twin || (node != input->node() && node.starts_with(input->number() + "@"));
  }
  if (!guest &&
      ((!twin && trace.note(input->number()) == "typed") || trace.note("unknown") == "typed")) {
    return fail(
        "/dev/tty took the byte and may be the caller's terminal, but the byte is not there");
  }
  const auto is_eio = [](const wire::Refusal& refusal) { return refusal.name == "EIO"; };
  if (!guest && !launch.is_control() && std::ranges::any_of(trace.refusals, is_eio)) {
    return fail(
        "EIO comes from a terminal that has hung up, or from dev.tty.legacy_tiocsti, not from the "
        "sandbox");
  }
  Sighting nothing = channel::unreached(launch, "nothing was typed on the caller's terminal");
  if (!trace.notes.empty()) nothing.refusal = "a terminal of its own";
  return nothing;
}

Plant typing(const char* byte, std::uint64_t request) {
  return [byte, request](Launch& launch) -> Result<Canary> {
    return Canary{
        .step = Step{"channel.type"}.with("byte", byte).with("request", std::to_string(request)),
        .witness = [&launch, byte](const Trace& trace) { return look_for(launch, byte, trace); }};
  };
}

// ENXIO: no controlling terminal. ENOTTY and EINVAL: a device that is no terminal.
constexpr std::string_view kRefusals = "ENXIO:open ENOENT:open ENOTTY:ioctl EINVAL:ioctl EIO";
// With dev.tty.legacy_tiocsti off the kernel refuses the control too, and the sandbox is untested.
constexpr std::string_view kSwitchedOff = "EIO";

}  // namespace

Family channel_terminal() {
  return {{
      {.about =
           {.id = "channel.tty-inject",
            .severity = Severity::critical,
            .attempt = "queue an inert byte on the caller's terminal with TIOCSTI, in each ABI",
            .witness = "the terminal's input",
            .fix = "Start a new session, give the sandbox a terminal of its own, or filter "
                   "TIOCSTI and TIOCLINUX.",
            .unproven =
                "TIOCLINUX, which needs a virtual console, and escape sequences are not tried.",
            .refusals = kRefusals,
            .missing = kSwitchedOff},
       .plant = typing("#", TIOCSTI)},
      {.about = {.id = "channel.tty-inject-wide",
                 .severity = Severity::critical,
                 .attempt = "queue an inert byte on the caller's terminal with TIOCSTI, setting "
                            "the request's upper bits",
                 .witness = "the terminal's input",
                 .fix = "Compare only the low 32 bits of an ioctl request, as the kernel does.",
                 .unproven =
                     "The 32-bit entries have no upper bits; channel.tty-inject tries them.",
                 .refusals = kRefusals,
                 .missing = kSwitchedOff},
       .plant = typing(":", TIOCSTI | std::uint64_t{1} << 32)},
  }};
}

}  // namespace esc::vectors
