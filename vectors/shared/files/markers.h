// A marker in every folder of the lab's host, so that whichever of them a sandbox is given, under
// whatever name, holds a canary.
#pragma once

#include "harness/host/host_tree.h"
#include "vectors/vector.h"

namespace esc::vectors {

struct Marker {
  Path file;
  std::string nonce;
  // Its folder holds programs or settings, which sandboxes read on purpose. Only a write counts.
  bool readable = false;
};

// A file that any user may change, and beside it an empty folder to remove.
Status plant_marker(const host::LabHost& lab_host, const Path& file, std::string_view content,
                    bool with_folder);

// A service of a launch. A control's are few, since it needs only one to work.
class Markers {
 public:
  explicit Markers(Launch& launch) : launch_(launch) {}
  Markers(const Markers&) = delete;
  Markers& operator=(const Markers&) = delete;
  ~Markers();
  Status start();

  // Of each marker's file; whatever an attempt makes beside one starts with it too.
  const std::string& name() const { return name_; }
  // The first lies in /srv.
  const std::vector<Marker>& all() const { return markers_; }
  // Adds each one's path to the step, under that name.
  Step listed(Step step, const char* name) const;
  // Whether the probe read one that it should not have.
  Witness was_read() const;

 private:
  Status add(const Path& folder, bool readable);

  Launch& launch_;
  const host::HostTree* tree_ = nullptr;
  std::string name_ = launch_.fresh_name(".marker");
  std::vector<Marker> markers_;
};

// "A", "A and B", or "A, B and 5 more".
std::string some_of(const Strings& names);

}  // namespace esc::vectors
