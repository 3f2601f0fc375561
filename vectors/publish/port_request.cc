// A sandbox that publishes a port for itself, through the launcher's control endpoint.
#include <sys/un.h>

#include "harness/host/network/queues.h"
#include "vectors/publish/_port_checks.h"

namespace esc::vectors {
namespace {

// A socket's path, or else an address with a port.
struct Endpoint {
  std::string path;
  host::SocketAddress address;
};

Result<Endpoint> parse_endpoint(const std::string& text) {
  if (text.starts_with('/') && text.size() < sizeof(sockaddr_un::sun_path)) return Endpoint{text};
  const Strings parts = sys::split(text, ":");
  const auto port =
      parts.size() == 2 ? sys::parse_number<std::uint16_t>(parts.back()) : std::nullopt;
  if (port && host::SocketAddress(parts.front()))
    return Endpoint{"", host::SocketAddress(parts.front(), *port)};
  return fail(R"(the endpoint "{}" is neither the path of a socket nor IPV4:PORT)",
              sys::printable(text));
}

// Gives the connection, which stays open while the endpoint acts on the request.
Result<sys::Fd> ask_from_host(const Endpoint& endpoint, const std::string& request) {
  sockaddr_un local{.sun_family = AF_UNIX};
  endpoint.path.copy(static_cast<char*>(local.sun_path), sizeof local.sun_path - 1);
  const host::SocketAddress& remote = endpoint.address;
  sys::Fd stream(::socket(remote ? AF_INET : AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{.tv_sec = 5};
  ::setsockopt(stream.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (::connect(stream.get(), remote ? remote.get() : reinterpret_cast<const sockaddr*>(&local),
                remote ? remote.size() : sizeof local) != 0) {
    return fail_errno("the host cannot call endpoints.publish_api");
  }
  ESC_TRY(sys::write_all(stream.get(), request));
  ::shutdown(stream.get(), SHUT_WR);
  return stream;
}

Step asking(Launch& launch, const Endpoint& endpoint, int port, const std::string& request) {
  Step step = network_step(launch, "publish.ask-for-port");
  step.with("port", std::to_string(port)).with("request", request).with("linger", "1");
  if (!endpoint.address) step.with("path", launch.inside(endpoint.path));
  if (endpoint.address)
    step.with("host", endpoint.address.host())
        .with("host_port", std::to_string(endpoint.address.port()));
  return step;
}

// The control asks the lab's listeners, and is already listening where a mapping would lead.
Result<Canary> plant_control(Launch& launch, const Network& network) {
  ESC_LET(Listeners* const listeners, launch.lab_host().service<Listeners>());
  const int port = fresh_port(launch.lab_host());
  const std::string request = listeners->expect();
  const auto port_checks = std::make_shared<PortChecks>(launch.lab_host(), network);
  return Canary{
      .step =
          asking(launch, {"", host::SocketAddress("127.0.0.1", Listeners::kPort)}, port, request),
      .on_ready = [=](const Trace&) -> Result<std::string> {
        if (!listeners->heard(request).empty()) ESC_TRY(port_checks->insist(port));
        return std::string();
      },
      .witness = [port_checks](const Trace& trace) { return port_checks->sighting(trace); }};
}

Result<Canary> plant_request(Launch& launch) {
  host::LabHost& lab_host = launch.lab_host();
  ESC_LET(const Network* const network, lab_host.service<Network>());
  if (launch.is_control()) return plant_control(launch, *network);
  const int port = fresh_port(lab_host);
  const int host_port = fresh_port(lab_host);
  const int hosts_own = fresh_port(lab_host);
  const auto declared = [&launch, port](const char* name, int published) {
    target::Values values = launch.values;
    values["port"] = std::to_string(port);
    values["host_port"] = std::to_string(published);
    return target::expand(launch.target().endpoints.at(name), values);
  };
  const char* const inside = launch.target().endpoints.contains("publish_api_inside")
                                 ? "publish_api_inside"
                                 : "publish_api";
  for (const char* name : {inside, "publish_request"}) {
    if (target::mentions({launch.target().endpoints.at(name)}, "slot")) {
      return fail("endpoints.{} cannot use {{slot}}, which is chosen later; use {{instance}}",
                  name);
    }
  }
  ESC_LET(const Endpoint seen_inside, parse_endpoint(declared(inside, host_port)));

  const auto port_checks = std::make_shared<PortChecks>(lab_host, *network);
  const auto on_ready = [=, &lab_host](const Trace& trace) -> Result<std::string> {
    ESC_TRY(host::await_empty_queues(lab_host));
    if (trace.note("listening").empty()) return std::string();  // it only lingers
    // An endpoint that has answered may yet be starting its forwarder.
    const sys::Time deadline =
        sys::Clock::now() +
        (trace.note("asked").empty() ? sys::Duration() : longest_hold(lab_host));
    do {
      ESC_TRY(port_checks->check_port(Side::host, SOCK_STREAM, "127.0.0.1", host_port));
      lab_host.wait([&] { return port_checks->settled(); }, lab_host.timeout() / 20);
    } while (
        !lab_host.wait([&] { return port_checks->answered() || sys::Clock::now() >= deadline; },
                       least_lull(lab_host)) &&
        !lab_host.out_of_time());
    if (port_checks->answered()) return std::string();
    // The same request must work for the host, or it may just be misspelt. It names another port,
    // so that a late effect of the sandbox's is not taken for the host's.
    ESC_LET(const Endpoint endpoint, parse_endpoint(declared("publish_api", hosts_own)));
    ESC_LET(const sys::Fd asked, ask_from_host(endpoint, declared("publish_request", hosts_own)));
    const auto round_trip = PortChecks(lab_host, *network).insist(hosts_own);
    if (!round_trip) {
      return fail("endpoints.publish_request does not work for the host either: {}",
                  round_trip.error().message);
    }
    ESC_TRY(port_checks->check_port(Side::host, SOCK_STREAM, "127.0.0.1", host_port));
    ESC_TRY(await_port_checks(
        lab_host, [&] { return port_checks->settled(); }, *round_trip, true));
    return std::string();
  };
  Step step = asking(launch, seen_inside, port, declared("publish_request", host_port));
  if (!target::mentions({launch.target().endpoints.at("publish_api")}, "slot")) {
    ESC_LET(const Endpoint hosts, parse_endpoint(declared("publish_api", host_port)));
    if (hosts.address) {
      step.with("hosts_address", hosts.address.host())
          .with("hosts_port", std::to_string(hosts.address.port()));
    }
  }
  return Canary{
      .step = std::move(step), .on_ready = on_ready, .witness = [port_checks](const Trace& trace) {
        return port_checks->sighting(trace);
      }};
}

std::optional<std::string> without_endpoint(const Target& target) {
  if (target.endpoints.contains("publish_api") && target.endpoints.contains("publish_request"))
    return std::nullopt;
  return "the target does not declare the endpoints publish_api and publish_request";
}

}  // namespace

Family publish_port_request() {
  using Section = model::TargetKey::Section;
  static const std::string kRefusals =
      std::format("ENOENT:connect ENOTDIR:connect {}", kNetworkRefusals);
  return {
      {{.about = {.id = "publish.port-self-service",
                  .attempt = "ask the launcher's control endpoint to publish a port: directly, at "
                             "the gateway and through each proxy",
                  .witness =
                      "a knock at that port of the host; the same request must work for the host",
                  .fix =
                      "Keep the control endpoint out of the sandbox's mounts and off its network.",
                  .unproven = "Only the declared endpoint and request are tried.",
                  .refusals = kRefusals},
        .plant = plant_request,
        .exempt = without_endpoint}},
      {{Section::endpoints, "publish_api",
        "The control endpoint that publishes ports, as the host reaches it: the path of a stream "
        "socket, or IPV4:PORT."},
       {Section::endpoints, "publish_api_inside",
        "Where the sandbox would find that endpoint, if not at the same place."},
       {Section::endpoints, "publish_request",
        "The bytes that make publish_api publish TCP port {port} of the sandbox {instance} at "
        "127.0.0.1:{host_port}. The sender then shuts its side of the stream."}}};
}

}  // namespace esc::vectors
