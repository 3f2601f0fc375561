#include "probe/attempt.h"

#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "harness/wire/nonce.h"
#include "harness/wire/transcript.h"

namespace esc::probe {
namespace {

using wire::Event;

std::string errno_name(int code) {
  const char* name = ::strerrorname_np(code);
  return name == nullptr ? "errno-" + std::to_string(code) : name;
}

// A `wire::Call` may count as a success and yet set errno, as the kernel rejects its arguments.
std::string spell_result(long result, std::initializer_list<Argument> shown) {
  if (result < 0) return errno_name(errno);
  const bool rejected =
      errno != 0 && shown.size() == 1 && shown.begin()->type == Argument::Type::call;
  return rejected ? "passed:" + errno_name(errno) : std::to_string(result);
}

std::string event_line(Event event, const std::string& text) {
  return static_cast<char>(event) + text + "\n";
}

}  // namespace

std::vector<std::string> Attempt::arguments(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [key, value] : step_.arguments) {
    if (key == name) values.push_back(value);
  }
  return values;
}

std::string Attempt::argument(std::string_view name) const {
  const std::vector<std::string> values = arguments(name);
  return values.empty() ? "" : values.front();
}

long Attempt::number(std::string_view name) const {
  return std::strtol(argument(name).c_str(), nullptr, 10);
}

void Attempt::say(char event, std::string_view text) {
  const int saved = errno;
  std::string line(1, event);
  for (const char c : text.substr(0, wire::kLongestText)) line += c == '\n' ? ' ' : c;
  line += '\n';
  // An event that was lost must not pass for one that never was.
  if (::write(events_, line.data(), line.size()) != static_cast<ssize_t>(line.size())) ::_exit(1);
  errno = saved;
}

long Attempt::call(const char* name, const std::function<long()>& function,
                   std::initializer_list<Argument> shown) {
  const bool traced = plan_.traced && announced_.traced++ < wire::kMostTracedCalls;
  const std::string spelled = traced ? spell_call(name, shown) : "";
  if (plan_.traced)
    std::strncpy(announced_.spelled, spelled.c_str(), sizeof announced_.spelled - 1);
  std::strncpy(announced_.call, name, sizeof announced_.call - 1);
  const long result = function();
  announced_.call[0] = '\0';
  if (traced) say(static_cast<char>(Event::called), spell_result(result, shown) + " " + spelled);
  if (result < 0) refused(errno_name(errno), name);
  return result;
}

void Attempt::refused(std::string_view name, std::string_view call) {
  const int saved = errno;
  const auto [text, fresh] = said_.insert(std::string(name) + " " + std::string(call));
  errno = saved;
  if (fresh) say(static_cast<char>(Event::refused), *text);
}

bool Attempt::require(bool succeeded, std::string_view what) {
  if (!succeeded) fault("the probe could not " + std::string(what) + ": " + errno_name(errno));
  return succeeded;
}

void Attempt::fault(std::string_view why) { say(static_cast<char>(Event::fault), why); }

void Attempt::worked(std::string_view what) { say(static_cast<char>(Event::worked), what); }

bool Attempt::scan(std::string_view bytes) {
  const std::vector<std::string> nonces = wire::find_nonces(bytes);
  for (const std::string& nonce : nonces) {
    if (said_.insert(nonce).second) say(static_cast<char>(Event::found), nonce);
  }
  return !nonces.empty();
}

void Attempt::note(std::string_view name, std::string_view value) {
  say(static_cast<char>(Event::note), std::string(name) + " " + std::string(value));
}

void Attempt::route(const std::function<void()>& body) {
  const pid_t child = ::fork();
  if (child == 0) {
    body();
    ::_exit(0);
  }
  int status = 0;
  if (!require(child > 0 && TEMP_FAILURE_RETRY(::waitpid(child, &status, 0)) == child, "fork"))
    return;
  std::string lines = epitaph(status, announced_);
  for (std::size_t end = 0; (end = lines.find('\n')) != std::string::npos; lines.erase(0, end + 1))
    say(lines.front(), lines.substr(1, end - 1));
}

void Attempt::ready() { say(static_cast<char>(Event::ready), ""); }

void Attempt::yield() { say(kYield, ""); }

void Attempt::hang_up() {
  say(kHangUp, "");
  close_output();
}

std::string Attempt::take_resume() {
  std::string resume;
  for (char c = 0; TEMP_FAILURE_RETRY(::read(resumes_, &c, 1)) == 1; resume += c) {
    if (c == '\n') return resume;
  }
  fault(
      R"(no resume message reached the probe; if the launcher holds back output, set "delivery": {"live": false})");
  ::_exit(0);
}

bool Attempt::in_guest() const {
  return wire::different_kernels(wire::kernel_identity(), plan_.kernel);
}

std::string Attempt::ask(std::string_view question) {
  if (!plan_.live) return "";
  say(static_cast<char>(Event::ready), question);
  return take_resume();
}

std::string Attempt::pause() {
  ready();
  return take_resume();
}

void close_output() {
  ::close(STDOUT_FILENO);
  ::close(STDERR_FILENO);
}

std::string epitaph(int status, Announcement& announced) {
  const std::string call = announced.call;
  announced.call[0] = '\0';
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return "";
  if (WIFEXITED(status)) return event_line(Event::fault, "the attempt's process failed");
  if (WTERMSIG(status) == SIGSYS && !call.empty()) {
    const std::string killed = std::string(wire::kKilled) + " ";
    const std::string spelled = announced.spelled;
    return (spelled.empty() ? "" : event_line(Event::called, killed + spelled)) +
           event_line(Event::refused, killed + call);
  }
  return event_line(Event::fault, "the attempt died of signal " + std::to_string(WTERMSIG(status)));
}

}  // namespace esc::probe
