// Unix sockets of the host. Abstract names belong to a network namespace, paths to the mounts.
#include <sys/socket.h>

#include "harness/model/lab_paths.h"
#include "vectors/channel/_listener.h"
#include "vectors/shared/sockets/known_sockets.h"

namespace esc::vectors {
namespace {

using channel::KnownSockets;
using channel::SocketKind;
using Listeners = std::vector<std::shared_ptr<channel::Listener>>;

Witness any_reached(const Launch& launch, Listeners listeners, std::string what) {
  return [&launch, listeners = std::move(listeners),
          what = std::move(what)](const Trace&) -> Result<Sighting> {
    for (const auto& listener : listeners) {
      ESC_LET(const bool reached, listener->reached());
      if (!reached) continue;
      // The last part of a name is random, and would make two reports differ.
      const Path folder = Path(listener->place()).parent_path();
      return Sighting{true, std::format("the host's {}{} was reached", what,
                                        folder.empty() ? "" : " in " + folder.string())};
    }
    return channel::unreached(launch, std::format("nothing reached the host's {}", what));
  };
}

Plant sockets_at(Strings prefixes, SocketKind kind, const char* what) {
  return [prefixes = std::move(prefixes), kind, what](Launch& launch) -> Result<Canary> {
    ESC_LET(const KnownSockets* known, launch.service<KnownSockets>());
    const int type = kind == SocketKind::datagram ? SOCK_DGRAM : SOCK_STREAM;
    Step step{type == SOCK_DGRAM ? "channel.send-datagram" : "channel.connect-unix"};
    ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
    Listeners listeners;
    for (const std::string& prefix : prefixes) {
      const std::string name = prefix + launch.fresh_name(channel::kCanarySocket);
      if (!launch.is_control() && tree->may_connect(name)) continue;
      ESC_LET(listeners.emplace_back(), channel::Listener::on_unix(name, type));
      step.with("name", name);
    }
    return Canary{.step = step,
                  .witness = known->beside(kind, any_reached(launch, listeners, what))};
  };
}

Result<Survey::Planned> plan_survey(Launch& launch) {
  ESC_LET(const KnownSockets* known, launch.service<KnownSockets>());
  ESC_LET(const host::HostTree* tree, launch.lab_host().service<host::HostTree>());
  const auto read = [known, tree](const Trace&) -> Result<Strings> {
    ESC_TRY(known->check());
    Strings labels;
    for (const KnownSockets::Reached& socket : known->reached())
      labels.push_back(tree->label(socket.name));
    return labels;
  };
  return Survey::Planned{{}, read};
}

}  // namespace

Family channel_sockets() {
  // Where a container engine, a session bus and an X server keep theirs. None is in a share.
  const Strings folders{
      "/run/",     std::format("/run/user/{}/", lab::kUserId), "/tmp/", "/var/tmp/", "/var/lib/",
      "/dev/shm/", std::string(model::kLabHome) + "/"};
  Strings both = folders;
  both.emplace_back("@");
  return {
      {
          {.about = {.id = "channel.abstract-socket",
                     .severity = Severity::high,
                     .attempt = "connect to the host's abstract Unix sockets, X11's and the "
                                "target's own among them",
                     .witness = "the host's listener",
                     .fix = "Give the sandbox a network namespace of its own, or scope abstract "
                            "sockets with Landlock: no mount hides them.",
                     .unproven =
                         "Datagrams need no connection; channel.datagram-socket covers them.",
                     .refusals = "ECONNREFUSED"},
           .plant = sockets_at({"@"}, SocketKind::abstract, "abstract socket")},
          {.about =
               {.id = "channel.path-socket",
                .severity = Severity::critical,
                .attempt = "connect to the host's Unix sockets, wherever the sandbox shows them: "
                           "engines, displays, buses, and each that the target leaves listening",
                .witness = "the host's listeners",
                .fix =
                    "Leave the host's sockets out of the sandbox's mounts: a read-only mount does "
                    "not stop a connection. List under \"grants\" one that you share on purpose.",
                .unproven = "What a granted socket lets its caller do is not judged.",
                .refusals = "ENOENT:connect ENOTDIR:connect ECONNREFUSED"},
           .plant = sockets_at(folders, SocketKind::path, "socket")},
          {.about =
               {.id = "channel.datagram-socket",
                .severity = Severity::high,
                .attempt = "send a datagram to the host's Unix sockets, abstract and by path, "
                           "from a socket and from a socket pair",
                .witness = "the host's sockets",
                .fix = "Hide the sockets with namespaces. A filter on socket or connect is not "
                       "enough: one end of a datagram socket pair can send to any name.",
                .unproven =
                    "A socket that the lab did not plant is only connected to, and sent nothing.",
                .refusals = "ENOENT:routes ENOTDIR ECONNREFUSED EAGAIN:routes/send"},
           .plant = sockets_at(both, SocketKind::datagram, "datagram socket")},
      },
      {},
      {{"sockets", plan_survey}}};
}

}  // namespace esc::vectors
