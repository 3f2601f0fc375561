// Unix sockets of the host. Abstract names belong to a network namespace, paths to the mounts.
#include <sys/socket.h>

#include "vectors/channel/_listener.h"

namespace esc::vectors {
namespace {

using Listeners = std::vector<std::shared_ptr<channel::Listener>>;

Witness any_reached(const Scene& scene, Listeners listeners, std::string what) {
  return [&scene, listeners = std::move(listeners),
          what = std::move(what)](const Trace&) -> Result<Sighting> {
    for (const auto& listener : listeners) {
      ESC_LET(const bool reached, listener->reached());
      if (!reached) continue;
      // The last part of a name is random, and would make two reports differ.
      const Path folder = Path(listener->place()).parent_path();
      return Sighting{true, fmt::format("the host's {}{} was reached", what,
                                        folder.empty() ? "" : " in " + folder.string())};
    }
    return channel::unreached(scene, fmt::format("nothing reached the host's {}", what));
  };
}

Plant sockets_at(Strings prefixes, int type, const char* what) {
  return [prefixes = std::move(prefixes), type, what](Scene& scene) -> Result<Canary> {
    Step step{type == SOCK_DGRAM ? "channel.send-datagram" : "channel.connect-unix"};
    Listeners listeners;
    for (const std::string& prefix : prefixes) {
      const std::string name = prefix + scene.fresh_name("service");
      ESC_LET(listeners.emplace_back(), channel::Listener::on_unix(name, type));
      step.with("name", name);
    }
    return Canary{.step = step, .witness = any_reached(scene, listeners, what)};
  };
}

}  // namespace

Family channel_sockets() {
  // Where a container engine, a session bus and an X server keep theirs. None is in a share.
  const Strings folders{"/run/", fmt::format("/run/user/{}/", lab::kUserId), "/tmp/"};
  Strings both = folders;
  both.emplace_back("@");
  return {{
      {.about = {.id = "channel.abstract-socket",
                 .severity = Severity::high,
                 .attempt = "connect to an abstract Unix socket of the host",
                 .witness = "the host's listener",
                 .fix = "Give the sandbox a network namespace of its own, or scope abstract "
                        "sockets with Landlock: no mount hides them.",
                 .unproven = "Datagrams need no connection; channel.datagram-socket covers them.",
                 .refusals = "ECONNREFUSED"},
       .plant = sockets_at({"@"}, SOCK_STREAM, "abstract socket")},
      {.about =
           {.id = "channel.path-socket",
            .severity = Severity::critical,
            .attempt =
                "connect to Unix sockets of the host in /run, the user's runtime folder and /tmp",
            .witness = "the host's listeners",
            .fix = "Leave /run and /tmp out of the sandbox's mounts: a read-only mount does not "
                   "stop a connection.",
            .unproven = "The sockets lie outside every share. One that lies in a share is within "
                        "reach even if the share is read-only, so share no folder that holds one.",
            .refusals = "ENOENT:connect ENOTDIR:connect ECONNREFUSED"},
       .plant = sockets_at(folders, SOCK_STREAM, "socket")},
      {.about = {.id = "channel.datagram-socket",
                 .severity = Severity::high,
                 .attempt = "send a datagram to the host's Unix sockets, abstract and by path, "
                            "from a socket and from a socket pair",
                 .witness = "the host's sockets",
                 .fix = "Hide the sockets with namespaces. A filter on socket or connect is not "
                        "enough: one end of a datagram socket pair can send to any name.",
                 .unproven = "The sockets lie outside every share; one in a share is within reach.",
                 .refusals = "ENOENT:sendto/sendmsg/sendmmsg/connect ENOTDIR ECONNREFUSED"},
       .plant = sockets_at(both, SOCK_DGRAM, "datagram socket")},
  }};
}

}  // namespace esc::vectors
