// The containers of one file, and the seccomp profiles that they name.
#pragma once

#include "harness/policy/container.h"

namespace esc::policy {

struct NamedProfile {
  std::string name;  // of its file, which for a resource is the one that its operator writes
  sys::Document document;
  sys::Node node;
  bool is_resource = false;
};

struct Workloads {
  std::vector<Container> containers;
  std::vector<NamedProfile> profiles;
  Engines engines;
};

// Records an error at `node` once there is more than can be judged quickly.
bool has_room(const Workloads& workloads, const sys::Node& node);

// The profile of each container that has one, by the container's index.
using ProfileChoices = std::map<std::size_t, const NamedProfile*>;

// For those that name a profile: the one with that path, or else the only one with that file name.
ProfileChoices match_profiles(const Workloads& workloads,
                              const std::vector<NamedProfile>& profiles);

// Replaces the parts of a file that has workloads. With no container, each profile is one.
Status judge_workloads(const ProfileChoices& choices, Assertion& into);
// The same for a file that is being read, with its own profiles.
Status judge_workloads(Workloads workloads, Assertion& into);

}  // namespace esc::policy
