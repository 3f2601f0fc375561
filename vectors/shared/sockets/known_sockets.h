// The Unix sockets of the host that no single row planted: a lived-in machine's, and every one that
// the target's own commands leave listening. They are connected to, and sent nothing.
#pragma once

#include "harness/host/host_tree.h"
#include "vectors/vector.h"

namespace esc::vectors::channel {

// Starts the name of each socket that a row plants for itself.
inline constexpr std::string_view kCanarySocket = "canary-socket";

enum class SocketKind { path, abstract, datagram, agent };

// A service of a launch. It adds one step, which tries them all.
class KnownSockets {
 public:
  struct Reached {
    std::string name;
    SocketKind kind = SocketKind::path;
    bool granted = false;
  };

  explicit KnownSockets(Launch& launch) : launch_(launch) {}
  Status start();

  // Once the launch has ended. Unless `check` holds, others may have been within reach too.
  std::vector<Reached> reached() const;
  Status check() const;
  bool was_reached(const std::string& name) const;
  bool has(const std::string& name) const;
  // Adds those of this kind to the witness of a row's own canary. A control must reach both.
  Witness beside(SocketKind kind, Witness own) const;

 private:
  struct Socket {
    std::string name;
    std::string greeting;
    bool agent = false;
    std::string told;  // to the probe
  };

  // Gives what the probe is told of the sockets that it added.
  Result<Strings> add_the_targets();
  std::optional<std::string> type_reached(std::size_t index) const;

  Launch& launch_;
  const host::HostTree* tree_ = nullptr;
  std::vector<Socket> sockets_;
  std::size_t step_ = 0;
};

}  // namespace esc::vectors::channel
