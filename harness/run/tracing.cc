#include "harness/run/tracing.h"

#include <algorithm>

#include "harness/host/launch/call_tracing.h"
#include "harness/lab/init.h"
#include "harness/run/message.h"

namespace esc::run {
namespace {

using host::Launch;

// The probe chooses how much it says, and a lab's message is bounded.
constexpr std::size_t kMostLines = wire::kMostTracedCalls;
constexpr std::size_t kLongestValue = 400;

void add(TracedStep::Lines& lines, std::string_view label, std::string_view text) {
  if (lines.size() >= kMostLines) return;
  lines.emplace_back(sys::printable(label), sys::printable(text.substr(0, kLongestValue)) +
                                                (text.size() > kLongestValue ? " ..." : ""));
}

std::string caller_of(const Launch& launch) {
  if (!launch.is_control() || !launch.caller.launch.empty())
    return sys::printable(sys::shell_quote(launch.command_line()));
  return launch.role() == host::Role::root_control ? "unconfined, as lab root"
                                                   : "unconfined, as the launching user";
}

TracedStep::Lines findings_of(const Launch& launch, std::size_t index) {
  const wire::Trace& trace = launch.trace(index);
  TracedStep::Lines lines;
  if (trace.calls.size() >= wire::kMostTracedCalls)
    add(lines, "cut", std::format("only the first {} calls are shown", wire::kMostTracedCalls));
  for (const wire::Refusal& refusal : trace.refusals) {
    const bool shown = std::ranges::any_of(trace.calls, [&](const wire::TracedCall& call) {
      return call.result == refusal.name && call.call.contains(refusal.call);
    });
    if (!shown) add(lines, "refused", refusal.name + " from " + refusal.call);
  }
  for (const std::string& nonce : trace.nonces) add(lines, "read", nonce);
  for (const auto& [name, value] : trace.notes)
    add(lines, "noted", std::format("{} {}", name, value));
  if (!trace.worked.empty()) add(lines, "worked", trace.worked);
  if (const std::string fault = launch.fault(index); !fault.empty()) add(lines, "ended", fault);
  return lines;
}

void send_steps(const Launch& launch, const std::vector<wire::Step>& steps) {
  for (std::size_t index = 0; index < steps.size(); ++index) {
    TracedStep step{.launch = launch.instance(),
                    .control = launch.is_control(),
                    .caller = caller_of(launch),
                    .attempt = steps[index].attempt,
                    .findings = findings_of(launch, index)};
    for (const auto& [name, value] : steps[index].arguments) add(step.canary, name, value);
    for (const wire::TracedCall& call : launch.trace(index).calls)
      add(step.calls, call.result, call.call);
    lab::emit(encode(LabMessage{.steps = {std::move(step)}}));
  }
}

}  // namespace

Status trace_launches(host::LabHost& lab_host) {
  ESC_LET(host::CallTracing* const tracing, lab_host.service<host::CallTracing>());
  tracing->on_end = send_steps;
  return {};
}

}  // namespace esc::run
