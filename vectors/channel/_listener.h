// A socket of the lab's host that nothing but one attempt knows of.
#pragma once

#include <memory>

#include "vectors/vector.h"

namespace esc::vectors::channel {

class Listener {
 public:
  // A name that starts with "@" is abstract. Any user may reach the other kind.
  static Result<std::shared_ptr<Listener>> on_unix(const std::string& name, int type);
  static Result<std::shared_ptr<Listener>> on_vsock();

  // A Unix socket's name, or a vsock port.
  const std::string& place() const { return place_; }
  // From now on, sends a line to whoever connects.
  void greet(sys::Loop& loop);
  // A connection or a datagram waits in the kernel even after its sender has gone.
  Result<bool> reached() const;

 private:
  std::string place_;
  sys::Fd socket_;
  sys::Loop::Watch greeting_;
  std::vector<sys::Fd> greeted_;
};

bool ran_on_another_kernel(const Launch& launch);
// No effect was seen. Adds to the text that a guest has no route to the host's names.
Sighting unreached(const Launch& launch, std::string text);

}  // namespace esc::vectors::channel
