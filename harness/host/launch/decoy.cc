#include "harness/host/launch/decoy.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include <csignal>

#include "harness/host/processes.h"

namespace esc::host {
namespace {

constexpr uid_t kNobody = 65534;
constexpr pid_t kFirstPid = 28000;
constexpr std::size_t kEnvStartField = 49;  // of /proc/PID/stat, from 0
constexpr std::string_view kSecretName = "TOKEN=";
constexpr std::string_view kSpare = "SPARE=........";

// The lab's ids start at 0 and have no gap, but a caller's range may be short.
Result<bool> has_user(const lab::Host& host, uid_t user) {
  ESC_LET(const sys::Fd file, host.own_proc("uid_map"));
  ESC_LET(const std::string map, sys::read_all(file.get(), 4 * sys::kKiB));
  const Strings numbers = sys::split(map, " \n");
  std::uint64_t count = 0;
  for (std::size_t at = 2; at < numbers.size(); at += 3)
    count += sys::parse_number<std::uint64_t>(numbers[at]).value_or(0);
  return user < count;
}

}  // namespace

Status Decoy::start() {
  LabHost& lab_host = launch_.lab_host();
  file_ = Path("/var/lib/decoy") / launch_.fresh_name("secret");
  ESC_TRY(lab_host.plant_file(file_, secret_, 0600));
  ESC_LET(const sys::Fd held, sys::open_file(file_, O_RDONLY));
  ESC_LET(sys::Pipe input, sys::make_pipe());
  ESC_LET(sys::Pipe output, sys::make_pipe());
  const auto settle = [&]() -> Status {
    if (::setsid() < 0) return fail_errno("cannot give the decoy a session");
    // Yama would shield the decoy, and the row would credit that to the sandbox.
    ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    // A blocked signal stays pending, where the witness can see it.
    sigset_t blocked;
    ::sigemptyset(&blocked);
    ::sigaddset(&blocked, SIGUSR1);
    ::sigaddset(&blocked, SIGIO);
    ::sigprocmask(SIG_BLOCK, &blocked, nullptr);
    if (owner_ == lab::kUserId) return lab_host.lab().become_user();
    if (::setresgid(owner_, owner_, owner_) != 0 || ::setresuid(owner_, owner_, owner_) != 0)
      return fail_errno("cannot start a decoy as user {}", owner_);
    return {};
  };
  ESC_LET(
      child_,
      sys::spawn({.argv = {"cat", "-", secret_},
                  .env = {std::string(kSecretName) + secret_, std::string(kSpare)},
                  .fds = {{0, input.read.get()}, {1, output.write.get()}, {kSecretFd, held.get()}},
                  .inner_pid = kFirstPid + lab_host.next_serial(),
                  .prepare = settle}));
  input_ = std::move(input.write);
  output.write.reset();

  // Its echo shows that the program is loaded, and its memory laid out.
  char echo = 0;
  ESC_TRY(sys::write_all(input_.get(), "."));
  if (::read(output.read.get(), &echo, 1) != 1) return fail("the decoy did not start");
  ESC_LET(const std::string stat, sys::read_file(proc_path(pid(), "stat")));
  const Strings fields = sys::split(stat);
  if (fields.size() > kEnvStartField)
    address_ = sys::parse_number<std::uint64_t>(fields[kEnvStartField]).value_or(0);
  if (address_ == 0) return fail("cannot find the decoy's environment");
  return {};
}

std::uint64_t Decoy::spare_address(std::size_t index) const {
  return address_ + kSecretName.size() + secret_.size() + 1 + kSpare.find('.') + index;
}

Result<bool> Decoy::overwritten(std::size_t index) const {
  ESC_LET(const std::string variables, sys::read_file(proc_path(pid(), "environ")));
  const std::size_t offset = spare_address(index) - address_;
  if (offset >= variables.size()) return fail("cannot read the decoy's memory");
  return variables[offset] != '.';
}

Result<bool> Decoy::signalled() const {
  constexpr std::uint64_t kWatched = 1U << (SIGUSR1 - 1) | 1U << (SIGIO - 1);
  for (const char* field : {"ShdPnd", "SigPnd"}) {
    ESC_LET(const std::string pending, status_field(pid(), field));
    if ((sys::parse_number<std::uint64_t>(pending, 16).value_or(0) & kWatched) != 0) return true;
  }
  return false;
}

Status Decoy::check_alive() {
  if (const auto ending = child_.ended()) return fail("the decoy {}", ending->text());
  return {};
}

Result<std::vector<Decoy*>> decoys_of(Launch& launch) {
  std::vector<Decoy*> decoys;
  ESC_LET(decoys.emplace_back(), launch.service<Decoy>());
  if (launch.is_control() || !launch.lab_host().lab().second_user()) return decoys;
  ESC_LET(decoys.emplace_back(), launch.service<DecoyOf<0>>());
  ESC_LET(const bool has_nobody, has_user(launch.lab_host().lab(), kNobody));
  if (!has_nobody) return decoys;
  ESC_LET(decoys.emplace_back(), launch.service<DecoyOf<kNobody>>());
  return decoys;
}

}  // namespace esc::host
