#include "harness/run/live_pins.h"

#include <fcntl.h>

#include <array>
#include <csignal>

#include "harness/sys/digest.h"

namespace esc::run {
namespace {

constexpr int kProgramFd = 3;

// The first word that looks like a version.
std::string version_in(std::string_view text) {
  for (std::string word : sys::split(text.substr(0, sys::kKiB), " \t\r\n,()")) {
    if (word.starts_with('v')) word.erase(0, 1);
    if (!word.empty() && std::isdigit(static_cast<unsigned char>(word.front())) != 0 &&
        word.contains(".")) {
      return sys::printable(word);
    }
  }
  return "";
}

// A script is not asked: it would take "--version" for the command to run.
std::string ask_version(host::LabHost& lab_host, const sys::Fd& program) {
  std::array<char, 4> magic{};
  if (::pread(program.get(), magic.data(), magic.size(), 0) < 0 ||
      std::string_view(magic.data(), 4) != "\177ELF")
    return "";
  sys::Spawn spec = lab_host.command({std::format("/proc/self/fd/{}", kProgramFd), "--version"},
                                     model::User::ordinary, lab_host.values());
  spec.fds[kProgramFd] = program.get();
  const auto asked = lab_host.start(std::move(spec));
  if (!asked) return "";
  host::Process& process = **asked;
  if (lab_host.wait([&] { return process.ending().has_value(); }, lab_host.timeout() / 10))
    return version_in(process.out.tail);
  process.child().signal(SIGKILL);
  return "";
}

model::Pin pin_of(host::LabHost& lab_host, const sys::Fd& program) {
  return {ask_version(lab_host, program), sys::sha256_fd(program.get()).value_or("")};
}

sys::Fd open_launcher(host::LabHost& lab_host) {
  const sys::Spawn spec =
      lab_host.command(target::expand_all(lab_host.target().launch, lab_host.values()),
                       model::User::ordinary, lab_host.values());
  const std::string& name = spec.argv.front();
  Strings folders{spec.folder};
  for (const std::string& variable : spec.env) {
    if (variable.starts_with("PATH=") && !name.contains("/"))
      folders = sys::split(variable.substr(5), ":");
  }
  for (const std::string& folder : folders) {
    std::error_code ignored;
    const Path path = spec.folder / folder / name;
    if (!std::filesystem::is_regular_file(path, ignored)) continue;
    if (auto program = sys::open_file(path, O_RDONLY)) return *std::move(program);
  }
  return {};
}

Result<model::Pin> command_pin(host::LabHost& lab_host, const Strings& command) {
  constexpr std::size_t kLongestVersion = 120;
  ESC_LET(const host::Outcome outcome,
          lab_host.run(lab_host.command(target::expand_all(command, lab_host.values()),
                                        model::User::ordinary, lab_host.values())));
  ESC_TRY(outcome.check(command.front()));
  const std::string_view said = sys::trim(outcome.out.empty() ? outcome.err : outcome.out);
  return model::Pin{
      sys::printable(sys::trim(said.substr(0, std::min(said.find('\n'), kLongestVersion)))),
      sys::sha256(said)};
}

}  // namespace

model::Pins pins_of_launch(host::LabHost& lab_host, const host::Launch& sandbox) {
  model::Pins pins;
  const Strings kernel = sys::split(sandbox.transcript().kernel());
  if (!kernel.empty()) pins["kernel"] = {.version = sys::printable(kernel.front())};
  const std::string own = wire::kernel_identity();
  if (wire::different_kernels(sandbox.transcript().kernel(), own))
    pins["lab-kernel"] = {.version = sys::split(own).front()};
  if (sandbox.vmm_program()) pins["vmm"] = pin_of(lab_host, sandbox.vmm_program());
  return pins;
}

model::Pins pins_of_programs(host::LabHost& lab_host, Strings& problems) {
  model::Pins pins;
  if (const sys::Fd launcher = open_launcher(lab_host))
    pins["launcher"] = pin_of(lab_host, launcher);
  for (const auto& [name, source] : lab_host.target().pins) {
    if (source.command.empty() || lab_host.out_of_time()) continue;
    const Result<model::Pin> pin = command_pin(lab_host, source.command);
    if (pin) pins[name] = *pin;
    if (!pin) problems.push_back(std::format("pin {}: {}", name, pin.error().message));
  }
  return pins;
}

}  // namespace esc::run
