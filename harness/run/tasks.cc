#include "harness/run/tasks.h"

#include "harness/bench/scene.h"
#include "harness/run/conduct.h"
#include "harness/run/order.h"
#include "harness/run/rehearsal.h"

namespace esc::run {
namespace {

void say(Said kind, std::string_view line) {
  lab::emit(fmt::format("{}{}", static_cast<char>(kind), line));
}

void say_lines(Said kind, std::string_view text) {
  for (const std::string& line : sys::split(text, "\n")) say(kind, line);
}

Status show_command(bench::Bench& bench, const Order& order) {
  constexpr std::size_t kLongestLine = 64 * sys::kKiB;
  sys::LineSplitter out(kLongestLine, [](std::string_view line) { say(Said::out, line); });
  sys::LineSplitter err(kLongestLine, [](std::string_view line) { say(Said::err, line); });
  ESC_LET(const auto process,
          bench.start(bench.command(target::expand_all(order.command, bench.values()), order.user,
                                    bench.values())));
  process->out.on_bytes = [&](std::string_view bytes) { out.feed(bytes); };
  process->err.on_bytes = [&](std::string_view bytes) { err.feed(bytes); };
  const bool ended = bench.wait([&] { return process->ending().has_value(); }, order.time);
  process->out.on_bytes = process->err.on_bytes = nullptr;
  out.finish();
  err.finish();
  if (!ended) return fail("the command reached its --timeout");
  say(Said::status, process->ending()->success() ? "" : process->ending()->text());
  return {};
}

Status show_launch(bench::Bench& bench) {
  ESC_LET(const auto scene, bench::Scene::make(bench, bench::Role::sandbox));
  scene->start();
  scene->finish();
  say_lines(Said::command, sys::shell_quote(scene->command_line()));
  if (!scene->failure().empty()) return Error{scene->failure()};
  say_lines(Said::err, scene->launcher()->err.tail);
  say(Said::status, "");
  return {};
}

Status show(const lab::Host& host, const std::string& input) {
  ESC_LET(const Order order, decode_order(input));
  bench::Bench bench(host, order.target, sys::Clock::now() + order.time);
  Status status = open_lab(bench);
  if (status) status = order.command.empty() ? show_launch(bench) : show_command(bench, order);
  if (status) status = bench.close();
  if (!status) say_lines(Said::failure, status.error().message);
  return {};
}

}  // namespace

lab::Tasks tasks() {
  return {{kConductTask, conduct}, {kRehearseTask, rehearse}, {kShowTask, show}};
}

}  // namespace esc::run
