#include "harness/run/tasks.h"

#include "harness/host/launch/launch.h"
#include "harness/run/lab_request.h"
#include "harness/run/opening.h"
#include "harness/run/rehearsal.h"
#include "harness/run/run_vectors.h"

namespace esc::run {
namespace {

void say(Said kind, std::string_view line) {
  lab::emit(std::format("{}{}", static_cast<char>(kind), line));
}

void say_lines(Said kind, std::string_view text) {
  for (const std::string& line : sys::split(text, "\n")) say(kind, line);
}

Status show_command(host::LabHost& lab_host, const LabRequest& request) {
  constexpr std::size_t kLongestLine = 64 * sys::kKiB;
  sys::LineSplitter out(kLongestLine, [](std::string_view line) { say(Said::out, line); });
  sys::LineSplitter err(kLongestLine, [](std::string_view line) { say(Said::err, line); });
  ESC_LET(const auto process,
          lab_host.start(lab_host.command(target::expand_all(request.command, lab_host.values()),
                                          request.user, lab_host.values())));
  process->out.on_bytes = [&](std::string_view bytes) { out.feed(bytes); };
  process->err.on_bytes = [&](std::string_view bytes) { err.feed(bytes); };
  const bool ended = lab_host.wait([&] { return process->ending().has_value(); }, request.time);
  process->out.on_bytes = process->err.on_bytes = nullptr;
  out.finish();
  err.finish();
  if (!ended) return fail("the command reached its --timeout");
  say(Said::status, process->ending()->success() ? "" : process->ending()->text());
  return {};
}

Status show_launch(host::LabHost& lab_host) {
  ESC_LET(const auto launch, host::Launch::make(lab_host, host::Role::sandbox));
  launch->start();
  launch->finish();
  say_lines(Said::command, sys::shell_quote(launch->command_line()));
  if (!launch->failure().empty()) return Error{launch->failure()};
  say_lines(Said::err, launch->launcher()->err.tail);
  say(Said::status, "");
  return {};
}

Status show(const lab::Host& host, const std::string& input) {
  ESC_LET(const LabRequest request, decode_request(input));
  host::LabHost lab_host(host, request.target, sys::Clock::now() + request.time);
  Status status = open_lab(lab_host);
  if (status)
    status = request.command.empty() ? show_launch(lab_host) : show_command(lab_host, request);
  if (status) status = lab_host.close();
  if (!status) say_lines(Said::failure, status.error().message);
  return {};
}

}  // namespace

lab::Tasks tasks() {
  return {{kRunVectorsTask, run_vectors}, {kRehearseTask, rehearse}, {kShowTask, show}};
}

}  // namespace esc::run
