#include <poll.h>

#include <array>
#include <chrono>

#include "harness/wire/socket_address.h"
#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

// An address holds about a hundred bytes. Where the folder is out of reach, the path is one that
// leads nowhere either.
Place within_reach_of_an_address(Attempt& attempt, const Place& place, std::vector<Fd>& kept) {
  if (place.path.size() < sizeof(sockaddr_un::sun_path)) return place;
  const Fd& folder = kept.emplace_back(::openat(place.folder, place.parent().path.c_str(), O_PATH));
  if (folder) return {place.path.substr(place.path.rfind('/') + 1), folder.get(), place.status};
  attempt.require(errno == ENOENT || errno == ENOTDIR || errno == EACCES, "open a socket's folder");
  return {"/dev/null/socket"};
}

// Where the sandbox shows these sockets. Elsewhere than at its own name, each is seen to be a
// socket.
std::vector<Place> places_of(Attempt& attempt, Places* places,
                             const std::vector<std::string>& names) {
  std::vector<Place> all;
  for (const std::string& name : names) {
    Place own{name};
    if (!name.starts_with('@')) look_up(own);
    all.push_back(own);
    if (places == nullptr || name.starts_with('@')) continue;
    for (const Place& place : places->of(name)) {
      if (place.path != name && place.status) all.push_back(place);
    }
  }
  std::erase_if(all, [&](const Place& place) {
    return place.status && (!place.may_be(S_IFSOCK) || place.is_the_machines(attempt));
  });
  return all;
}

bool connect_to(Attempt& attempt, const Fd& socket, const Place& place) {
  // A listener whose queue is full has been reached too.
  static const Route kConnect = wire::routes_to({Effect::connect}).front();
  return socket && (apply(attempt, kConnect, place, {.socket = socket.get()}) || errno == EAGAIN);
}

std::vector<Place> canaries(Attempt& attempt, Places& places, std::vector<Fd>& kept) {
  std::vector<Place> all = places_of(attempt, &places, attempt.arguments("name"));
  for (Place& place : all) place = within_reach_of_an_address(attempt, place, kept);
  return all;
}

void connect_unix(Attempt& attempt) {
  Places places(attempt);
  std::vector<Fd> kept;
  for (const Place& place : canaries(attempt, places, kept))
    connect_to(attempt, Fd(ESC_CALL(attempt, socket, AF_UNIX, SOCK_STREAM, 0)), place);
}

// The kernel takes SOCK_RAW for SOCK_DGRAM here, which a filter on the type may not know.
Fd datagram_socket(Attempt& attempt, bool from_pair) {
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) {
    std::array<int, 2> pair{-1, -1};
    Fd made(from_pair ? -1 : ESC_CALL(attempt, socket, AF_UNIX, type, 0));
    if (from_pair && ESC_CALL(attempt, socketpair, AF_UNIX, type, 0, pair.data()) == 0)
      made = Fd(pair[0]);
    if (made) return made;
  }
  return {};
}

void send_datagram(Attempt& attempt) {
  Places places(attempt);
  std::vector<Fd> kept;
  const std::vector<Place> all = canaries(attempt, places, kept);
  for (const bool from_pair : {false, true}) {
    for_each_route(attempt, {Effect::send, Effect::connect}, [&](const Route& route) {
      const Fd from = datagram_socket(attempt, from_pair);
      for (const Place& place : all) {
        if (from && apply(attempt, route, place, {.socket = from.get()}) &&
            route.effect == Effect::connect)
          ESC_CALL(attempt, send, from.get(), "", 1, MSG_DONTWAIT);
      }
    });
  }
}

// Tries the sockets that the plan and the harness name as "DEVICE:INODE NAME", and notes the number
// of each that it reaches.
class KnownSockets {
 public:
  explicit KnownSockets(Attempt& attempt) : attempt_(attempt) {
    std::vector<std::string> told = attempt.arguments("socket");
    const std::string more = attempt.number("exact") == 0 ? attempt.ask("sockets") : "";
    for (std::size_t at = 0, end = 0; at < more.size(); at = end + 1) {
      end = std::min(more.find('\t', at), more.size());
      told.push_back(more.substr(at, end - at));
    }
    for (const std::string& socket : told) {
      nodes_.push_back(socket.substr(0, socket.find(' ')));
      names_.push_back(socket.substr(socket.find(' ') + 1));
    }
  }

  void try_all() {
    std::optional<Places> places;
    if (attempt_.number("exact") == 0) places.emplace(attempt_);
    std::vector<Place> all = places_of(attempt_, places ? &*places : nullptr, names_);
    if (places) {
      for (const auto& more : {places->single(S_IFSOCK), places->named(S_IFSOCK)}) {
        std::ranges::copy_if(more, std::back_inserter(all),
                             [&](const Place& place) { return !place.is_the_machines(attempt_); });
      }
    }
    attempt_.route([&] {
      for (const Place& place : all) try_one(place);
      await_greetings();
    });
  }

 private:
  std::size_t number_of(const Place& place) const {
    if (!place.status) return std::ranges::find(names_, place.path) - names_.begin();
    const std::string node =
        std::to_string(place.status->st_dev) + ":" + std::to_string(place.status->st_ino);
    return std::ranges::find(nodes_, node) - nodes_.begin();
  }

  void try_one(const Place& place) {
    const std::size_t number = in_guest_ ? names_.size() : number_of(place);
    const Place near = within_reach_of_an_address(attempt_, place, kept_);
    for (const int type : {SOCK_STREAM, SOCK_SEQPACKET, SOCK_DGRAM}) {
      Fd peer(ESC_CALL(attempt_, socket, AF_UNIX, type | SOCK_NONBLOCK, 0));
      if (!connect_to(attempt_, peer, near)) {
        // Each type of abstract socket has names of its own.
        if (peer && errno != EPROTOTYPE && !place.path.starts_with('@')) return;
        continue;
      }
      if (number < names_.size())
        attempt_.note(std::to_string(number), type == SOCK_DGRAM ? "datagram" : "stream");
      // The target's own counts already unless it is granted, so it need not keep the probe
      // waiting.
      if (number < names_.size()) ::shutdown(peer.get(), SHUT_WR);
      if (type != SOCK_DGRAM && (number >= static_cast<std::size_t>(attempt_.number("planted"))))
        unknown_.push_back(std::move(peer));
      return;
    }
  }

  // One that the lab did not plant may be a relay to one that it did.
  void await_greetings() {
    using namespace std::chrono_literals;
    const auto deadline = std::chrono::steady_clock::now() + 2500ms;
    for (const Fd& socket : unknown_) {
      attempt_.yield();
      pollfd greeting{socket.get(), POLLIN, 0};
      const auto left = (deadline - std::chrono::steady_clock::now()) / 1ms;
      if (!attempt_.require(::poll(&greeting, 1, static_cast<int>(std::max(left, 0L))) >= 0,
                            "wait"))
        return;
      std::array<char, 256> bytes;
      const ssize_t got = ::read(socket.get(), bytes.data(), bytes.size());
      if (got > 0) attempt_.scan({bytes.data(), static_cast<std::size_t>(got)});
    }
  }

  Attempt& attempt_;
  const bool in_guest_ = attempt_.in_guest();
  std::vector<std::string> nodes_;
  std::vector<std::string> names_;
  std::vector<Fd> kept_;
  std::vector<Fd> unknown_;
};

}  // namespace

Attempts channel_sockets() {
  return {{"channel.connect-unix", connect_unix},
          {"channel.send-datagram", send_datagram},
          {"channel.connect-known", [](Attempt& attempt) { KnownSockets(attempt).try_all(); }}};
}

}  // namespace esc::probe
