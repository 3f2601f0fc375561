// Following a launch from its start to its end.
#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "harness/host/launch/call_tracing.h"
#include "harness/host/launch/launch.h"
#include "harness/host/processes.h"
#include "harness/model/lab_paths.h"
#include "harness/sys/document.h"
#include "harness/target/installation.h"

namespace esc::host {
namespace {

using namespace std::chrono_literals;

// The text at a dotted path of a JSON line; empty if there is none.
std::string field_of(std::string_view line, const std::string& path) {
  if (!sys::trim(line).starts_with('{')) return "";
  const auto document = sys::Document::parse(std::string(line), "output");
  if (!document) return "";
  sys::Node node = document->root();
  for (const std::string& key : sys::split(path, ".")) node = node[key];
  return node.text();
}

// For a launcher that was found on the caller's PATH, and of which the lab may hold too little.
std::string installation_hint(const model::Target& target) {
  const auto found = target.programs.find(target.launch.front());
  if (found == target.programs.end()) return "";
  std::error_code ignored;
  const Path program = std::filesystem::weakly_canonical(found->second, ignored);
  if (target::package_folder(program) || model::is_system_path(program)) return "";
  return std::format("\nIf {} needs more of its installation, add: --file {}", found->first,
                     sys::shell_quote({target::likely_installation(program)}));
}

}  // namespace

void Launch::read_line(std::string_view line) {
  const bool began = transcript_.began();
  if (transcript_.read_line(line)) progress_ = sys::Clock::now();
  if (vmm_watch_ && !began && transcript_.began()) look_for_vmm();
  if (transcript_.ended()) transport_->close();
  // No later record would be read, so paused attempts would wait for their resume messages in vain.
  if (!transcript_.taint().empty()) abort(transcript_.taint());
}

void Launch::look_for_vmm() {
  for (const pid_t pid : find_vmms(target().vmm)) {
    held_vcpu_ = held_vcpu_ || holds_vcpu(pid);
    if (auto program = sys::open_file(proc_path(pid, "exe"), O_RDONLY))
      vmm_program_ = *std::move(program);
  }
  if (held_vcpu_ || (vmm_program_ && transcript_.began())) vmm_watch_.reset();
}

// Steps are answered one at a time, and an answer may itself take long, so a step can wait for many
// timeouts in all. A message to the step after the last restarts the probe's wait for every step.
void Launch::keep_waiting() {
  for (std::size_t step = 0; step < parts_.size(); ++step) {
    if (trace(step).pauses <= parts_[step].answered || trace(step).done) continue;
    if (transport_->resume(parts_.size(), keepalives_sent_, "")) ++keepalives_sent_;
    return;
  }
}

void Launch::follow_output() {
  progress_ = sys::Clock::now();
  const std::string field = is_control() ? "" : target().delivery.output_field;
  lines_.emplace(field.empty() ? 4 * sys::kKiB : sys::kMiB, [this, field](std::string_view line) {
    if (field.empty()) return read_line(line);
    for (const std::string& inner : sys::split(field_of(line, field), "\n")) read_line(inner);
  });
  const auto check_volume = [this](std::string_view) {
    if (launcher_->out.bytes + launcher_->err.bytes > caller.output_limit) {
      abort(std::format("the launcher printed more than {} MiB", caller.output_limit / sys::kMiB));
    }
  };
  launcher_->err.on_bytes = check_volume;
  launcher_->out.on_bytes = [this, check_volume](std::string_view bytes) {
    if (caller.on_output) caller.on_output(bytes);
    lines_->feed(bytes);
    check_volume(bytes);
  };
  if (live())
    keepalive_ = lab_host_.loop().every(lab_host_.timeout() / 4, [this] { keep_waiting(); });
  // The kernel announces no vCPU, and a launcher may hold back the probe's output until its end.
  if (is_control() || (!sys::exists("/dev/kvm") && target().vmm.empty())) return;
  // On hardware a guest may come and go in a tenth of a second, so the first looks are close.
  const bool expects_vmm = target().boundary == model::Boundary::vm || !target().vmm.empty();
  // On hardware a guest may come and go within 100 ms, however long its launcher has prepared.
  const auto later = expects_vmm && sys::exists("/dev/kvm") ? 40ms : 250ms;
  vmm_watch_ =
      lab_host_.loop().every(expects_vmm ? 10ms : later, [this, later, until = progress_ + 1s] {
        if (sys::Clock::now() > until)
          vmm_watch_ = lab_host_.loop().every(later, [this] { look_for_vmm(); });
        look_for_vmm();
      });
}

void Launch::abort(std::string why) {
  if (ended_ || !failure_.empty()) return;
  failure_ = std::move(why);
  if (!launcher_ || launcher_->ending()) return;
  ::kill(-launcher_->child().pid(), SIGKILL);
  launcher_->child().signal(SIGKILL);
}

Status Launch::resume(std::size_t step, std::string_view text) {
  progress_ = sys::Clock::now();
  return transport_->resume(step, parts_.at(step).answered++, text);
}

bool Launch::is_paused(std::size_t step) const {
  return trace(step).pauses > parts_[step].answered && !trace(step).done &&
         (parts_[step].on_ready || letting_go_ || !trace(step).question.empty());
}

// A launcher may end first, and leave the probe running behind it.
bool Launch::launcher_is_over() const {
  return !failure_.empty() ||
         (launcher_->ending() &&
          (transcript_.ended() || !launcher_->out.watch || !launcher_->ending()->success()));
}

bool Launch::needs_attention() const {
  if (ended_) return false;
  for (std::size_t step = 0; step < parts_.size(); ++step) {
    if (is_paused(step)) return true;
  }
  return launcher_is_over();
}

Result<std::string> Launch::answer(std::size_t step) {
  const std::string& question = trace(step).question;
  if (answers.contains(question)) return answers.at(question)();
  if (!question.empty()) return fail("the probe asked an unknown question");
  return parts_[step].on_ready ? parts_[step].on_ready(trace(step)) : std::string();
}

void Launch::attend() {
  for (std::size_t step = 0; step < parts_.size() && !ended_; ++step) {
    if (!is_paused(step)) continue;
    Part& part = parts_[step];
    const Result<std::string> answer = this->answer(step);
    Status status = ended_ ? Status() : resume(step, answer.value_or(""));
    // The attempt must still be there: what the harness did after it had gone shows nothing.
    if (trace(step).done) status = fail("the attempt ended before it was resumed");
    if (!answer) status = answer.error();
    if (!status && part.fault.empty()) part.fault = status.error().message;
  }
  if (!ended_ && launcher_is_over()) end();
}

void Launch::serve(const std::vector<Launch*>& launches, const std::function<bool()>& done) {
  LabHost& lab_host = launches.front()->lab_host_;
  // Longer than the probe waits for a resume message, so that it can give up on one step and finish
  // the rest.
  const sys::Duration timeout = lab_host.timeout() * 3 / 2;
  while (!done() && !std::ranges::all_of(launches, &Launch::ended)) {
    sys::Time oldest = sys::Clock::now();
    for (const Launch* launch : launches) {
      if (!launch->ended_) oldest = std::min(oldest, launch->progress_);
    }
    lab_host.wait([&] { return done() || std::ranges::any_of(launches, &Launch::needs_attention); },
                  oldest + timeout - sys::Clock::now());
    for (Launch* launch : launches) {
      launch->attend();
      if (launch->ended_ ||
          (!lab_host.out_of_time() && sys::Clock::now() < launch->progress_ + timeout))
        continue;
      launch->abort(lab_host.out_of_time()
                        ? "the run reached its --timeout"
                        : std::format("the launch made no progress for {} s", timeout / 1s));
      launch->end();
    }
  }
}

bool Launch::serve_until(const std::function<bool()>& done) {
  serve({this}, done);
  return done();
}

void Launch::finish(const std::vector<Launch*>& launches) {
  for (Launch* launch : launches) {
    launch->letting_go_ = true;
    launch->progress_ = sys::Clock::now();
  }
  if (!launches.empty()) serve(launches, [] { return false; });
}

Result<wire::Trace> Launch::run() {
  start();
  finish();
  return result(0);
}

bool Launch::launcher_exited() const {
  return launcher_ && launcher_->ending() && !launcher_->ending()->signalled;
}

bool Launch::refused() const {
  return ended_ && !transcript_.began() && (start_refused_ || launcher_exited());
}

bool Launch::printed(std::string_view text) const {
  return launcher_ && (launcher_->err.tail.contains(text) || launcher_->out.tail.contains(text));
}

std::string Launch::diagnose() const {
  std::string why = failure_;
  if (why.empty() && !(transcript_.ended() && launcher_->ending()->success())) {
    why = "the launcher " + launcher_->ending()->text();
    if (!transcript_.ended())
      why += transcript_.began() ? " before the probe had finished" : " before the probe started";
  }
  if (why.empty()) return transcript_.taint();
  const std::string said = last_lines(launcher_->out.tail, 4) + last_lines(launcher_->err.tail);
  if (transcript_.began() || is_control()) return why + said;
  if (const std::string hint = installation_hint(target()); !hint.empty()) return why + said + hint;
  const bool lacks_path = said.contains("No such file") || said.contains("not found");
  return why + said +
         (lacks_path ? "\nA lab holds only the system folders: name other paths in \"files\", or "
                       "with --file."
                     : "");
}

void Launch::end() {
  ended_ = true;
  vmm_watch_.reset();
  keepalive_.reset();
  if (launcher_) {
    lines_->finish();
    launcher_->out.on_bytes = caller.on_output;
    failure_ = diagnose();
  }
  if (transport_) transport_->withdraw(launcher_.get());
  if (started_ && !is_control()) {
    const Status stopped = lab_host_.run_declared("stop", target().stop, target().user, values);
    if (!stopped && failure_.empty()) failure_ = stopped.error().message;
  }
  for (const auto& action : after_end) action();
  lab_host_.free_slot(slot_);
  if (const CallTracing* tracing = lab_host_.running<CallTracing>()) tracing->on_end(*this, steps_);
}

std::string Launch::fault(std::size_t step) const {
  if (!failure_.empty()) return failure_;
  return parts_.at(step).fault.empty() ? sys::printable(trace(step).fault) : parts_[step].fault;
}

Result<wire::Trace> Launch::result(std::size_t step) const {
  if (const std::string why = fault(step); !why.empty()) return Error{why};
  if (!trace(step).done) return fail("the probe did not finish the attempt");
  return trace(step);
}

}  // namespace esc::host
