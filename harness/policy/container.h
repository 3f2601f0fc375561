// A container or service in the terms of an OCI configuration, with the words in its own file that
// each setting comes from. Other formats are translated into this, and the OCI reader judges it.
#pragma once

#include <map>
#include <optional>

#include "harness/policy/unmodelled.h"
#include "harness/sys/document_tree.h"

namespace esc::policy {

using sys::Origin;

inline Place place_of(const Origin& origin) { return {origin.file, origin.line, origin.path}; }

template <typename Value>
struct Cited {
  Value value;
  Origin origin;
};

enum class Sharing { own, host, joined };

struct ContainerMount {
  Origin origin;
  std::string destination;
  std::string type;
  std::string source;
  Strings options;
};

// Character devices that may be opened: those at or beneath a path of the host, or else by number.
struct DeviceGrant {
  Origin origin;
  std::string path;
  int major = -1;  // any
  int minor = -1;
  bool makes_nodes = false;
};

enum class FilterKind { none, engine_default, named, embedded };

struct FilterChoice {
  FilterKind kind = FilterKind::none;
  std::string text;  // the profile's path, or the profile itself
  Origin origin;
};

using Capabilities = std::map<std::string, Origin>;

struct Container {
  std::string name;
  Origin origin;
  std::map<std::string, Cited<Sharing>> namespaces;  // by their OCI names
  bool root = true;
  Cited<bool> no_new_privileges{};
  Cited<bool> terminal{};
  Cited<std::map<std::string, Capabilities>> capabilities;  // by set

  std::string image;  // where its root lies on the host
  Cited<bool> read_only{};
  std::vector<ContainerMount> mounts;
  std::vector<Cited<std::string>> masked_paths;
  std::vector<Cited<std::string>> read_only_paths;
  std::optional<Origin> denies_devices;  // all but those granted
  std::vector<DeviceGrant> devices;

  // Whether each has a limit.
  Cited<bool> memory{};
  Cited<bool> swap{};
  Cited<bool> pids{};
  Cited<bool> disk_rate{};

  FilterChoice filter;
  Facts calls;                                 // the rulings of filters that are no profile
  std::map<Feature, Ruling> features;          // what an OCI configuration has no words for
  std::map<Reach, Ruling> doubts;              // the first of each reach
  std::map<std::string, Ruling> unsure_masks;  // paths that only some versions of an engine mask

  void doubt(Reach reach, const Origin& where, std::string_view why) {
    doubts.try_emplace(reach, place_of(where).leaves(why));
  }
};

// The configuration, less its seccomp profile. Its text() is equal for two that differ only in
// their citations.
sys::Document to_oci(const Container& container, wire::RequirementsList vectors);

// Adds what the configuration does not hold. Call it once every fact is recorded.
void add_features_and_doubts(const Container& container, Assertion& into);

}  // namespace esc::policy
