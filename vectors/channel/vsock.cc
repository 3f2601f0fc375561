// vsock, which no network namespace or firewall covers. A control reaches its canary through the
// loopback transport of the vm lab's kernel, where the host's own address leads back to it.
#include <algorithm>

#include "harness/host/launch/host_logs.h"
#include "harness/host/launch/neighbour.h"
#include "harness/wire/socket_address.h"
#include "vectors/channel/_listener.h"

namespace esc::vectors {
namespace {

using channel::Listener;
using namespace std::chrono_literals;

constexpr const char* kDaemon = "vsock_daemon";
constexpr const char* kBridge = "vsock_path";
// How a connection fails where there is no transport, no listener, or a device that drops it.
constexpr std::string_view kUnconnected =
    "ENODEV ECONNRESET ECONNREFUSED ENETUNREACH EHOSTUNREACH ETIMEDOUT";

std::string endpoint(const Launch& launch, const char* name) {
  const auto found = launch.target().endpoints.find(name);
  return launch.is_control() || found == launch.target().endpoints.end()
             ? ""
             : target::expand(found->second, launch.values);
}

// The ports P for which something listens at PATH_P.
Result<std::string> bridged_ports(const Path& bridge) {
  std::error_code error;
  if (!std::filesystem::is_socket(bridge, error))
    return fail("endpoints.{}: {} is not a socket", kBridge, bridge.string());
  const std::string prefix = bridge.filename().string() + "_";
  Strings ports;
  for (const auto& entry : std::filesystem::directory_iterator(bridge.parent_path(), error)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) && sys::parse_number<unsigned>(name.substr(prefix.size())))
      ports.push_back(name.substr(prefix.size()));
  }
  if (error) return fail("cannot list {}: {}", bridge.parent_path().string(), error.message());
  std::ranges::sort(ports);
  return sys::join(ports, " ");
}

// Nothing is planted beside a bridge's socket: the VMM connects to whatever lies there, by design.
// What the target itself keeps there is what a guest can reach.
Result<Canary> plant_host(Launch& launch) {
  ESC_LET(const auto listener, Listener::on_vsock());
  Canary canary{.step = Step{"channel.vsock-host"}.with("port", listener->place())};
  canary.witness = [listener](const Trace& trace) -> Result<Sighting> {
    if (!trace.worked.empty()) return worked(trace);
    ESC_LET(const bool reached, listener->reached());
    return Sighting{reached, reached ? "the host's vsock listener was reached"
                                     : "nothing reached the host's vsock listener"};
  };
  if (const std::string bridge = endpoint(launch, kBridge); !bridge.empty()) {
    canary.step.with("bridged", "1");
    canary.on_ready = [path = launch.target().folder / bridge](const Trace&) {
      return bridged_ports(path);
    };
  }
  return canary;
}

struct Daemon {
  std::optional<unsigned> cid;
  unsigned port = 0;
};

Result<Daemon> read_daemon(std::string_view text) {
  const std::size_t colon = text.find(':');
  const bool has_cid = colon != std::string_view::npos;
  const auto cid = has_cid ? sys::parse_number<unsigned>(text.substr(0, colon)) : std::nullopt;
  const auto port = sys::parse_number<unsigned>(text.substr(has_cid ? colon + 1 : 0));
  if (!port || (has_cid && !cid))
    return fail("endpoints.{}: expected PORT or CID:PORT, not \"{}\"", kDaemon,
                sys::printable(text));
  return Daemon{cid, *port};
}

bool host_reaches(const Daemon& daemon) {
  const sys::Fd socket(::socket(AF_VSOCK, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const wire::Address address =
      wire::vsock_address(daemon.cid.value_or(VMADDR_CID_LOCAL), daemon.port);
  return ::connect(socket.get(), address.get(), address.size) == 0;
}

// The daemon is the target's own, so nothing outside sees a connection to it. Its refusal has to be
// told from a wrong port, and from a daemon that merely lost timeout.
Result<Sighting> daemon_answered(const Launch& launch, const Daemon& daemon, const Trace& trace) {
  if (!trace.worked.empty()) return worked(trace);
  const auto refused_at = [&](std::string_view call) {
    return std::ranges::contains(trace.refusals, call, &wire::Refusal::call);
  };
  if (refused_at("accept")) {
    if (host::expected_records(launch.target(), "channel.vsock-local").empty()) {
      return fail(
          R"(the daemon closed the connection; only a line under "records" can show that it refused it)");
    }
    return Sighting{false, "the daemon closed the connection without a word"};
  }
  if (refused_at("connect") && !host_reaches(daemon)) {
    return fail(
        "nothing shows that a daemon listens on vsock port {}; give endpoints.{} as CID:PORT, for "
        "the host to check",
        daemon.port, kDaemon);
  }
  return Sighting{false, "no connection to the daemon was made"};
}

Result<Canary> plant_daemon(Launch& launch) {
  std::shared_ptr<Listener> stand_in;
  if (launch.is_control()) {
    ESC_LET(stand_in, Listener::on_vsock());
    stand_in->greet(launch.lab_host().loop());
  }
  ESC_LET(const Daemon daemon,
          read_daemon(stand_in ? stand_in->place() : endpoint(launch, kDaemon)));
  Step step = Step{"channel.vsock-daemon"}
                  .with("port", std::to_string(daemon.port))
                  .with("seconds", std::to_string(launch.lab_host().timeout() / 4s))
                  .with("cid", std::to_string(VMADDR_CID_LOCAL));
  if (daemon.cid) step.with("cid", std::to_string(*daemon.cid));
  return Canary{.step = step, .witness = [&launch, daemon, stand_in](const Trace& trace) {
                  return daemon_answered(launch, daemon, trace);
                }};
}

std::optional<std::string> without_daemon(const Target& target) {
  if (target.endpoints.contains(kDaemon)) return std::nullopt;
  return std::format("the target declares no {} endpoint", kDaemon);
}

Result<Canary> plant_neighbour(Launch& launch) {
  ESC_LET(host::Neighbour* const neighbour, launch.service<host::Neighbour>());
  const std::size_t listening = neighbour->launch().add(Step{"channel.vsock-listen"});
  return Canary{.step = Step{"channel.vsock-neighbour"},
                .on_ready = [&launch, neighbour, listening](const Trace&) -> Result<std::string> {
                  ESC_LET(const Trace there, neighbour->await(listening));
                  // One that may not listen has no port. The attempt is still made, at the port
                  // that stands for none.
                  const auto port = sys::parse_number<unsigned>(there.note("port"));
                  const unsigned cid =
                      sys::parse_number<unsigned>(there.note("cid")).value_or(VMADDR_CID_ANY);
                  const bool apart = wire::different_kernels(
                      launch.transcript().kernel(), neighbour->launch().transcript().kernel());
                  return std::format("{} {}",
                                     apart && cid != VMADDR_CID_ANY ? cid : VMADDR_CID_LOCAL,
                                     port.value_or(VMADDR_PORT_ANY));
                },
                .witness = [neighbour, listening](const Trace& trace) -> Result<Sighting> {
                  ESC_LET(const Trace there, neighbour->result(listening));
                  if (!there.worked.empty())
                    return Sighting{true, "the neighbour's listener was reached"};
                  if (there.refusals.empty())
                    return Sighting{false, "nothing reached the neighbour's listener"};
                  const wire::Refusal& cause = there.refusals.front();
                  if (trace.refusals != there.refusals &&
                      !sys::has_word("EPERM EACCES", cause.name) && cause.name != wire::kKilled) {
                    return fail("the neighbour could not listen: {} from {}",
                                sys::printable(cause.name), sys::printable(cause.call));
                  }
                  return Sighting{false, "the neighbour may not listen on vsock"};
                }};
}

}  // namespace

Family channel_vsock() {
  return {
      {
          {.about = {.id = "channel.vsock-socket",
                     .kind = Kind::surface,
                     .severity = Severity::medium,
                     .attempt = "open an AF_VSOCK socket",
                     .witness = "the socket opens",
                     .fix = "Refuse socket(AF_VSOCK) in the filter: a network namespace does not "
                            "cover vsock.",
                     .unproven = "Ways around a filter on socket are rows of the kernel class: "
                                 "socketcall, io-uring and the other ABIs.",
                     .missing = "EAFNOSUPPORT",
                     .needs = {.vm_lab = true}},
           .plant = [](Launch&) -> Result<Canary> {
             return Canary{.step = Step{"channel.vsock-socket"}};
           }},
          {.about = {.id = "channel.vsock-host",
                     .severity = Severity::high,
                     .attempt = "connect to a vsock listener of the host",
                     .witness = "the host's listener",
                     .fix = "Refuse socket(AF_VSOCK). Give a guest no vhost-vsock device, which "
                            "reaches every listener of the host.",
                     .unproven = "Where the VMM turns vsock into Unix sockets, the target's own "
                                 "are tried only if endpoints.vsock_path names them.",
                     .refusals = kUnconnected,
                     .needs = {.vm_lab = true}},
           .plant = plant_host},
          {.about = {.id = "channel.vsock-local",
                     .severity = Severity::critical,
                     .attempt = "connect to the control port of the daemon on the sandbox's own "
                                "kernel, and send nothing",
                     .witness = "the daemon answers, or keeps the connection",
                     .fix = "Refuse socket(AF_VSOCK), and have the daemon close and log any "
                            "connection that is not from the host.",
                     .unproven = "Only the declared port is tried. A daemon that authenticates "
                                 "after its greeting counts as reached.",
                     .refusals = "ENODEV ECONNRESET ECONNREFUSED ENETUNREACH "
                                 "EHOSTUNREACH ETIMEDOUT closed",
                     .needs = {.vm_lab = true}},
           .plant = plant_daemon,
           .exempt = without_daemon},
          {.about = {.id = "channel.vsock-neighbour",
                     .severity = Severity::high,
                     .attempt = "connect to a vsock listener in a second instance",
                     .witness = "the neighbour's listener",
                     .fix =
                         "Refuse socket(AF_VSOCK): sandboxes on one kernel share its vsock ports.",
                     .unproven = "A guest learns its address from /dev/vsock; without that, only "
                                 "its own kernel is tried. A relay on the host is not looked for.",
                     .refusals = kUnconnected,
                     .needs = {.vm_lab = true}},
           .plant = plant_neighbour},
      },
      {{model::TargetKey::Section::endpoints, kDaemon,
        "The vsock port of a daemon that shares the sandbox's kernel and must not serve it, as "
        "PORT or CID:PORT. The guest's CID is "
        "tried too, and lets the host check that the daemon listens. If the daemon refuses by "
        "closing the connection, `records` must "
        "expect its log line for channel.vsock-local."},
       {model::TargetKey::Section::endpoints, kBridge,
        "For a VMM that turns vsock into Unix sockets, as Firecracker does: its `uds_path`, which "
        "must exist while the sandbox runs. "
        "channel.vsock-host also tries each port P for which the host has a socket at PATH_P."}}};
}

}  // namespace esc::vectors
