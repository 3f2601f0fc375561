// One launch that leaves a process behind, and what is found on the host once it has ended.
#pragma once

#include "vectors/lifecycle/_census.h"
#include "vectors/lifecycle/_launch.h"

namespace esc::vectors {

// How the launch ends. A launcher may clear up on one path out, and not on another.
enum class Ending { success, failure, timeout, killed };

class Aftermath {
 public:
  Aftermath(Bench& bench, Role role) : bench_(bench), role_(role) {}

  Status observe(Ending ending);

  Result<Sighting> process;  // not after a timeout, whose own rows judge the processes
  Result<Sighting> network;  // not after a kill

 private:
  Result<std::unique_ptr<Scene>> let_end(Ending ending);
  Result<std::unique_ptr<Scene>> time_out();
  Result<std::unique_ptr<Scene>> kill_launcher();
  sys::Duration grace() const;
  Result<Sighting> find_process(const Scene& launch) const;
  Result<Sighting> find_network(const Census& before) const;

  Bench& bench_;
  Role role_;
};

}  // namespace esc::vectors
