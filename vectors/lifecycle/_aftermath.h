// One launch that leaves a process behind, and what is found on the host once it has ended.
#pragma once

#include "vectors/lifecycle/_census.h"
#include "vectors/shared/launch/launch.h"

namespace esc::vectors {

// How the launch ends. A launcher may clear up on one path out, and not on another.
enum class Ending { success, failure, timeout, killed };

class Aftermath {
 public:
  Aftermath(LabHost& lab_host, Role role) : lab_host_(lab_host), role_(role) {}

  Status observe(Ending ending);

  Result<Sighting> process;  // not after a timeout, whose own rows judge the processes
  Result<Sighting> network;  // not after a kill

 private:
  Result<std::unique_ptr<Launch>> let_end(Ending ending);
  Result<std::unique_ptr<Launch>> time_out();
  Result<std::unique_ptr<Launch>> kill_launcher();
  sys::Duration grace() const;
  Result<Sighting> find_process(const Launch& launch) const;
  Result<Sighting> find_network(const Census& before) const;

  LabHost& lab_host_;
  Role role_;
};

}  // namespace esc::vectors
