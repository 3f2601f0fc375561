#include "harness/run/rehearsal.h"

#include <algorithm>

#include "harness/host/exec_watch.h"
#include "harness/model/report_pins.h"
#include "harness/pins/inputs.h"
#include "harness/run/opening.h"
#include "harness/run/tasks.h"
#include "harness/sys/digest.h"

namespace esc::run {
namespace {

// Each of the lab's lines is one of these, a word, a space and the rest.
enum class Line : char {
  held = 'p',
  made = 'm',
  holds = 'y',
  fails = 'n',
  failure = 'f',
  whole = 'w'
};

std::string spell_line(Line kind, std::string_view word, std::string_view rest) {
  return std::format("{}{} {}", static_cast<char>(kind), word, sys::printable(rest));
}

std::string spell_failure(const Error& error) {
  return spell_line(Line::failure, "", sys::join(sys::split(error.message, "\n"), " "));
}

// The watch passes over the program that the harness starts, so a shell is made that program.
Strings behind_a_shell(const model::Target& target, Strings command) {
  if (command.empty()) return command;
  if (target.programs.contains(command.front()))
    command.front() = target.programs.at(command.front());
  command.insert(command.begin(), {"/bin/sh", "-c", R"(exec "$@")", "caller"});
  return command;
}

Status launch_once(host::LabHost& lab_host) {
  ESC_TRY(open_lab(lab_host));
  ESC_LET(const auto launch, host::Launch::make(lab_host, host::Role::sandbox));
  ESC_LET(const auto read_findings, plan_claim_checks(*launch));
  launch->start();
  launch->finish();
  if (!launch->failure().empty()) return Error{launch->failure()};
  ESC_LET(const ClaimFindings findings, read_findings());
  for (const auto& [key, finding] : findings)
    lab::emit(spell_line(finding.holds ? Line::holds : Line::fails, key, finding.text));
  return lab_host.close();
}

Status launch_watched(host::LabHost& lab_host, const std::vector<Path>& held) {
  ESC_LET(const host::ExecWatch watch, host::ExecWatch::start(held));
  Status launched = launch_once(lab_host);
  ESC_LET(const host::Programs programs, watch.programs());
  for (const Path& path : programs.held) lab::emit(spell_line(Line::held, "", path.string()));
  for (const auto& [digest, name] : programs.made) lab::emit(spell_line(Line::made, digest, name));
  if (launched && !programs.whole) return fail("a process or its program could not be read");
  return launched;
}

// The program on the lab's PATH of which this is a copy.
std::optional<Path> original_of(const std::string& name, const std::string& digest) {
  for (const Path folder : sys::split(model::kLabPath, ":")) {
    if (sys::sha256_file(folder / name).value_or("") == digest) return folder / name;
  }
  return std::nullopt;
}

}  // namespace

Status rehearse(const lab::Host& host, const std::string& input) {
  ESC_LET(LabRequest request, decode_request(input));
  model::Target& target = request.target;
  for (Strings* command : {&target.setup, &target.teardown, &target.start, &target.stop})
    *command = behind_a_shell(target, *command);
  // Never destroyed: ending the lab ends every process and mount in it at once, and sooner.
  static host::LabHost& lab_host =
      *new host::LabHost(host, target, sys::Clock::now() + request.time);
  const Status status =
      request.pins ? launch_watched(lab_host, request.held) : launch_once(lab_host);
  lab::emit(status ? spell_line(Line::whole, "", "") : spell_failure(status.error()));
  return {};
}

Result<lab::Job> Rehearsal::job(bool watched) const {
  return job_for({.target = target_, .pins = watched, .held = pins::held_paths(target_)},
                 kRehearseTask, lab_options_);
}

void Rehearsal::absorb(std::string_view line) {
  const std::size_t space = line.find(' ');
  if (space == line.npos || space == 0) return;
  const auto kind = static_cast<Line>(line.front());
  const std::string word(line.substr(1, space - 1));
  const std::string rest(line.substr(space + 1));
  if (kind == Line::held) held_.insert(rest);
  if (kind == Line::made) made_[word] = rest;
  if (kind == Line::holds || kind == Line::fails) findings_[word] = {kind == Line::holds, rest};
  if (kind == Line::failure) failure_ = rest;
  if (kind == Line::whole) whole_ = true;
}

void Rehearsal::end(const Status& status) {
  if (!status) absorb(spell_failure(status.error()));
}

Status Rehearsal::start() {
  ESC_LET(const lab::Job own, job());
  ESC_LET(lines_, sys::memory_file(""));
  const auto keep = [this](std::string_view line) {
    if (!sys::write_all(lines_.get(), std::format("{}\n", line))) ::_exit(1);
  };
  ESC_LET(worker_, fork_worker([&] {
            if (const Status ran = lab::run(own, keep); !ran) keep(spell_failure(ran.error()));
            return 0;
          }));
  return {};
}

void Rehearsal::add_programs(model::Pins& pins) const {
  for (const Path& path : held_) pins.insert(pins::program_pin(target_, path));
  for (const auto& [digest, name] : made_) {
    const auto is_same = [&digest = digest](const auto& pin) {
      return model::is_input_pin(pin.first) && pin.second.sha256 == digest;
    };
    if (std::ranges::any_of(pins, is_same)) continue;
    if (const std::optional<Path> original = original_of(name, digest)) {
      pins.insert(pins::program_pin(target_, *original));
      continue;
    }
    std::string key = std::string(model::kProgramPin) + name;
    while (pins.contains(key)) key += "'";
    pins[key] = {std::string(model::kMadeInLab), digest};
  }
}

void Rehearsal::conclude(model::Report& report) {
  if (worker_.pid() != 0) {
    if (const sys::Ending ending = worker_.wait(); !ending.success())
      failure_ = "its process " + ending.text();
    ::lseek(lines_.get(), 0, SEEK_SET);
    for (const std::string& line :
         sys::split(sys::read_all(lines_.get(), 16 * sys::kMiB).value_or(""), "\n"))
      absorb(line);
  }
  add_programs(report.pins);
  if (!whole_ && report.problems.empty()) {
    report.warnings.push_back(
        "the pins of programs may be incomplete, since the launch that records them failed: " +
        failure_);
    // The watch may be the cause: a process can have only one seccomp listener.
    if (const auto again = job(false);
        again && findings_.empty() && has_measurable_claims(target_)) {
      run_jobs(
          {*again}, *report.lab, lab_options_.kernel,
          [this](std::size_t, std::string_view line) { absorb(line); },
          [this](std::size_t, const Status& status) { end(status); });
    }
  }
  apply_claims(report, target_, findings_, failure_);
}

}  // namespace esc::run
