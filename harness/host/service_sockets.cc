#include "harness/host/service_sockets.h"

#include <sys/stat.h>

#include <array>

#include "harness/model/lab_paths.h"
#include "harness/wire/nonce.h"
#include "harness/wire/socket_address.h"

namespace esc::host {
namespace {

static_assert(lab::kUserId == 1000);

constexpr std::string_view kServices =
    "/run/docker.sock /run/containerd/containerd.sock /run/podman/podman.sock /run/crio/crio.sock "
    "/run/buildkit/buildkitd.sock /run/libvirt/libvirt-sock /run/snapd.socket "
    "/run/user/1000/docker.sock /run/user/1000/podman/podman.sock "
    "/home/labuser/.docker/desktop/docker.sock /var/lib/incus/unix.socket "
    "/run/dbus/system_bus_socket /run/user/1000/bus /run/systemd/private "
    "/run/user/1000/systemd/private /tmp/.X11-unix/X0 @/tmp/.X11-unix/X0 /run/user/1000/wayland-0 "
    "/run/user/1000/pipewire-0 /run/user/1000/pulse/native /run/user/1000/at-spi/bus "
    "/tmp/tmux-1000/default /run/postgresql/.s.PGSQL.5432 /run/mysqld/mysqld.sock "
    "/run/redis/redis.sock /run/cups/cups.sock /run/udev/control /run/systemd/journal/stdout "
    "/run/systemd/resolve/io.systemd.Resolve /run/tailscale/tailscaled.sock "
    "/nix/var/nix/daemon-socket/socket";
constexpr std::string_view kAgents =
    "/run/user/1000/gnupg/S.gpg-agent /run/user/1000/gnupg/S.gpg-agent.ssh "
    "/home/labuser/.gnupg/S.gpg-agent /run/user/1000/keyring/ssh /run/user/1000/keyring/control "
    "/home/labuser/.cache/git/credential/socket /home/labuser/.1password/agent.sock";
constexpr std::string_view kDatagramServices =
    "/run/systemd/notify /run/user/1000/systemd/notify /run/systemd/journal/socket "
    "/run/systemd/journal/dev-log /dev/log";

std::string ssh_agent_path() { return std::string(model::kLabHome) + "/.ssh/agent.sock"; }

}  // namespace

Result<sys::Fd> listen_on_unix(const std::string& name, int type) {
  const wire::Address address = wire::unix_address(name);
  sys::Fd socket(::socket(AF_UNIX, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || ::bind(socket.get(), address.get(), address.size) != 0 ||
      (type != SOCK_DGRAM && ::listen(socket.get(), SOMAXCONN) != 0) ||
      (!name.starts_with('@') && ::chmod(name.c_str(), 0666) != 0)) {
    return fail_errno("cannot listen on {}", name);
  }
  return socket;
}

std::string node_and_name(const std::string& name) {
  struct stat status {};
  ::stat(name.c_str(), &status);
  return std::format("{}:{} {}", status.st_dev, status.st_ino, name);
}

Strings session_variables() {
  return {"SSH_AUTH_SOCK=" + ssh_agent_path(), "DISPLAY=:0", "WAYLAND_DISPLAY=wayland-0",
          "DBUS_SESSION_BUS_ADDRESS=unix:path=/run/user/1000/bus"};
}

Status ServiceSockets::start() { return listen({ssh_agent_path(), SOCK_STREAM, true}); }

Status ServiceSockets::start_the_rest() {
  for (const auto& [names, type, agent] : {std::tuple(kServices, SOCK_STREAM, false),
                                           {kAgents, SOCK_STREAM, true},
                                           {kDatagramServices, SOCK_DGRAM, false}}) {
    for (const std::string& name : sys::split(names)) {
      const Status started = listen({name, type, agent, new_nonce()});
      if (!started && started.error().code != EADDRINUSE) return started;
    }
  }
  for (const model::Check& check : lab_host_.target().checks) {
    if (check.names_socket()) checked_.emplace(check.id, listen_for(check));
  }
  return {};
}

// Where the target's own daemon has the name, or its `start` is about to take it, that is the
// canary.
Result<std::string> ServiceSockets::listen_for(const model::Check& check) {
  const std::string named = target::expand(check.subject, lab_host_.values());
  std::error_code ignored;
  const std::string name =
      named.starts_with('@') ? named : std::filesystem::weakly_canonical(named, ignored).string();
  const Strings start = target::expand_all(lab_host_.target().start, lab_host_.values());
  if (sys::join(start, " ").contains(named) || std::filesystem::is_socket(name, ignored))
    return name;
  if (name.size() >= sizeof(sockaddr_un::sun_path))
    return fail("{} is too long for a socket's name", name);
  const Status started = listen({name, SOCK_STREAM, false, new_nonce()});
  if (!started && (started.error().code != EADDRINUSE || !name.starts_with('@')))
    return started.error();
  return name;
}

Status ServiceSockets::listen(Socket socket) {
  const Path folder = Path(socket.name).parent_path();
  const bool users = sys::within(folder, "/run/user") || sys::within(folder, model::kLabHome);
  if (folder.is_absolute())
    ESC_TRY(users ? lab_host_.make_folder(folder) : sys::make_folders(folder));
  ESC_LET(socket.fd, listen_on_unix(socket.name, socket.type));
  if (users) ESC_TRY(lab_host_.lab().give_to_user(socket.name));
  socket.node = node_and_name(socket.name);
  Socket& kept = sockets_.emplace_back(std::move(socket));
  kept.watch = lab_host_.loop().on_readable(kept.fd.get(), [this, &kept] { serve(kept); });
  return {};
}

// Nothing is left waiting for an answer: a launcher may use such a service where it finds one.
void ServiceSockets::serve(const Socket& socket) {
  if (socket.type == SOCK_DGRAM) return (void)::recv(socket.fd.get(), nullptr, 0, 0);
  while (sys::Fd peer{::accept4(socket.fd.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)}) {
    const int fd = peer.get();
    if (socket.greeting.empty()) {
      peers_[fd] = {std::move(peer), lab_host_.loop().on_readable(fd, [this, fd] { hear(fd); })};
    } else {
      ::send(fd, socket.greeting.data(), socket.greeting.size(), MSG_NOSIGNAL);
    }
  }
}

void ServiceSockets::hear(int peer) {
  std::array<char, 256> block{};
  const ssize_t got = ::read(peer, block.data(), block.size());
  for (std::string& sent :
       wire::find_nonces({block.data(), got > 0 ? static_cast<std::size_t>(got) : 0})) {
    heard_.insert(std::move(sent));
  }
  peers_.erase(peer);
}

bool ServiceSockets::agent_heard(const std::string& nonce) {
  lab_host_.loop().run_ready();
  return heard_.contains(nonce);
}

}  // namespace esc::host
