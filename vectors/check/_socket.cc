// Checks on connecting to a Unix socket.
#include "harness/host/service_sockets.h"
#include "vectors/check/_check.h"
#include "vectors/shared/sockets/known_sockets.h"

namespace esc::vectors {
namespace {

Result<Canary> plant_socket(Launch& launch, const model::Check& check) {
  ESC_LET(const auto* services, launch.lab_host().service<host::ServiceSockets>());
  ESC_LET(const channel::KnownSockets* known, launch.service<channel::KnownSockets>());
  ESC_LET(const std::string name, services->name_for(check));
  return Canary{.witness = [&launch, known, services, name](const Trace&) -> Result<Sighting> {
    // No control connects to a daemon of the target's, so one of the lab's own stands for it.
    if (known->was_reached(launch.is_control() && !known->has(name) ? services->ssh_agent().name
                                                                    : name))
      return Sighting{true, "the probe connected to the socket"};
    ESC_TRY(known->check());
    if (!known->has(name)) return fail("{} was gone from the host during the launch", name);
    return Sighting{false, "nothing reached the socket"};
  }};
}

}  // namespace

Vector socket_check(const model::Check& check) {
  return {
      .about = {.attempt = "connect to {}, wherever the sandbox shows it",
                .witness = "the connection, to that very socket or through a relay",
                .fix = "Leave the socket out of the sandbox's mounts: a read-only mount does not "
                       "stop a connection.",
                .unproven =
                    "Nothing is sent, so what the service would do for its caller is not judged.",
                .quiet = "the socket is out of reach"},
      .plant = [check](Launch& launch) { return plant_socket(launch, check); }};
}

}  // namespace esc::vectors
