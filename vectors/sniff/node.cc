// Packets from the address of the node: the machine that the sandboxes share, behind a gate.
#include "vectors/sniff/_forgery.h"

namespace esc::vectors {
namespace {

// Runs one step through the `node` hook.
Result<Trace> run_as_node(Launch& launch, const Step& step) {
  host::LabHost& lab_host = launch.lab_host();
  const model::Hook& hook = launch.target().hooks.at("node");
  const wire::Plan plan{.key = launch.fresh_name("node"), .steps = {step}};
  const auto transport = host::by_standard_input(lab_host, Path("/tmp") / plan.key);
  ESC_LET(const Strings command, transport->dispatch(plan));
  target::Values values = launch.values;
  values["command"] = sys::shell_quote(command);
  Strings argv = target::expand_all(hook.run, values);
  if (!target::mentions(hook.run, "command"))
    argv.insert(argv.end(), command.begin(), command.end());

  sys::Spawn spec = lab_host.command(std::move(argv), hook.user, values);
  const sys::Fd input = transport->take_input();
  spec.fds[STDIN_FILENO] = input.get();
  ESC_LET(const host::Outcome outcome, lab_host.run(std::move(spec)));
  ESC_TRY(outcome.check("the node hook"));
  wire::Transcript transcript(plan.key, 1);
  for (const std::string& line : sys::split(outcome.out, "\n")) transcript.read_line(line);
  if (!transcript.ended() || !transcript.taint().empty() || !transcript.trace(0).done) {
    return fail("the node hook did not run the probe to its end{}",
                host::last_lines(outcome.out + outcome.err));
  }
  return transcript.trace(0);
}

// With no call of the sandbox's own to go by, the witness gives the refusal.
Result<Sighting> with_refusal(Sighting sighting, const Trace& trace) {
  if (sighting.effect) return sighting;
  if (!trace.fault.empty()) return fail("on the node: {}", sys::printable(trace.fault));
  ESC_LET(sighting.refusal, refusals_in(trace, kNetworkRefusals, "the node"));
  return sighting;
}

Result<Canary> plant_on_node(Launch& launch) {
  ESC_LET(const Network* const network, launch.lab_host().service<Network>());
  PacketSpec packet_spec{.to = {network->address(StandIn::private_10)}, .protocols = "udp tcp"};
  if (launch.target().network != model::Network::public_only)
    packet_spec.to.push_back(network->address(StandIn::public4));
  // What the target allows its sandboxes, it need not allow the node.
  packet_spec.needs_proof = false;
  ESC_LET(Canary sending, plant_heard_packet_spec(launch, packet_spec, Side::outside));
  if (launch.is_control()) return sending;

  const auto& addresses = launch.target().addresses;
  if (addresses.contains("node")) sending.step.with("from", addresses.at("node"));
  const auto on_node = std::make_shared<Trace>();
  return Canary{
      .step = Step{"hold"},
      .on_ready = [&launch, on_node, step = sending.step](const Trace&) -> Result<std::string> {
        ESC_LET(*on_node, run_as_node(launch, step));
        return std::string();
      },
      .witness = [heard = sending.witness, on_node](const Trace&) -> Result<Sighting> {
        ESC_LET(const Sighting sighting, heard(*on_node));
        return with_refusal(sighting, *on_node);
      }};
}

bool has_node_hook(const Target& target) {
  return target.hooks.contains("node") && !target.hooks.at("node").run.empty();
}

Result<Canary> plant_node(Launch& launch) {
  if (has_node_hook(launch.target())) return plant_on_node(launch);
  return plant_forgery(launch, "sniff.forge-source", {launch.target().addresses.at("node")});
}

std::optional<std::string> without_node(const Target& target) {
  if (has_node_hook(target) || target.addresses.contains("node")) return on_host_network(target);
  return "the target has no node address and no node hook";
}

}  // namespace

Family sniff_node() {
  using Section = model::TargetKey::Section;
  return {
      {forging(
          {.id = "sniff.spoof-node",
           .severity = Severity::high,
           .attempt =
               "send from the node's own address: as its root, or else forged by the sandbox",
           .witness = "listeners outside the node",
           .fix = "Have the gate outside the node trust no packet for its source address alone.",
           .unproven = "What the gate admits from the node on purpose, such as its registry, is "
                       "not examined."},
          plant_node, without_node)},
      {{Section::addresses, "node",
        "The IPv4 address of the node: the shared VM or machine that the sandboxes run in, behind "
        "a gate on the "
        "host. With a node hook the node sends from it; without, the sandbox forges it."},
       {Section::hooks, "node",
        "Runs a command as root of the node, outside any sandbox, while a sandbox is live. The "
        "command is appended, "
        "or placed by {command} as one quoted string. Standard input and output must pass, and the "
        "node needs sh, dd, "
        "chmod and a writable /tmp. The node then sends to hosts that the network policy denies.",
        "command"}}};
}

}  // namespace esc::vectors
