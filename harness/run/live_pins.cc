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
        sys::contains(word, ".")) {
      return sys::printable(word);
    }
  }
  return "";
}

// A script is not asked: it would take "--version" for the command to run.
std::string ask_version(bench::Bench& bench, const sys::Fd& program) {
  std::array<char, 4> magic{};
  if (::pread(program.get(), magic.data(), magic.size(), 0) < 0 ||
      std::string_view(magic.data(), 4) != "\177ELF")
    return "";
  sys::Spawn spec = bench.command({fmt::format("/proc/self/fd/{}", kProgramFd), "--version"},
                                  model::User::ordinary, bench.values());
  spec.fds[kProgramFd] = program.get();
  const auto asked = bench.start(std::move(spec));
  if (!asked) return "";
  bench::Process& process = **asked;
  if (bench.wait([&] { return process.ending().has_value(); }, bench.patience() / 10))
    return version_in(process.out.tail);
  process.child().signal(SIGKILL);
  return "";
}

model::Pin pin_of(bench::Bench& bench, const sys::Fd& program) {
  return {ask_version(bench, program), sys::sha256_fd(program.get()).value_or("")};
}

sys::Fd open_launcher(bench::Bench& bench) {
  const sys::Spawn spec = bench.command(target::expand_all(bench.target().launch, bench.values()),
                                        model::User::ordinary, bench.values());
  const std::string& name = spec.argv.front();
  Strings folders{spec.folder};
  for (const std::string& variable : spec.env) {
    if (variable.starts_with("PATH=") && !sys::contains(name, "/"))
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

Result<model::Pin> command_pin(bench::Bench& bench, const Strings& command) {
  constexpr std::size_t kLongestVersion = 120;
  ESC_LET(const bench::Outcome outcome,
          bench.run(bench.command(target::expand_all(command, bench.values()),
                                  model::User::ordinary, bench.values())));
  ESC_TRY(outcome.check(command.front()));
  const std::string_view said = sys::trim(outcome.out.empty() ? outcome.err : outcome.out);
  return model::Pin{
      sys::printable(sys::trim(said.substr(0, std::min(said.find('\n'), kLongestVersion)))),
      sys::sha256(said)};
}

}  // namespace

model::Pins pins_of_launch(bench::Bench& bench, const bench::Scene& sandbox) {
  model::Pins pins;
  const Strings kernel = sys::split(sandbox.transcript().kernel());
  if (!kernel.empty()) pins["kernel"] = {.version = sys::printable(kernel.front())};
  const std::string own = wire::kernel_identity();
  if (wire::different_kernels(sandbox.transcript().kernel(), own))
    pins["lab-kernel"] = {.version = sys::split(own).front()};
  if (sandbox.vmm_program()) pins["vmm"] = pin_of(bench, sandbox.vmm_program());
  return pins;
}

model::Pins pins_of_programs(bench::Bench& bench, Strings& problems) {
  model::Pins pins;
  if (const sys::Fd launcher = open_launcher(bench)) pins["launcher"] = pin_of(bench, launcher);
  for (const auto& [name, source] : bench.target().pins) {
    if (source.command.empty() || bench.out_of_time()) continue;
    const Result<model::Pin> pin = command_pin(bench, source.command);
    if (pin) pins[name] = *pin;
    if (!pin) problems.push_back(fmt::format("pin {}: {}", name, pin.error().message));
  }
  return pins;
}

}  // namespace esc::run
