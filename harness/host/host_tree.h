// The host's own files: what the lab and the target's `setup` made, before any launch. What a
// launch makes for itself later is the sandbox's.
#pragma once

#include <set>

#include "harness/host/lab_host.h"
#include "harness/host/snapshot.h"

namespace esc::host {

class HostTree {
 public:
  explicit HostTree(LabHost& lab_host) : lab_host_(lab_host) {}
  // Before `setup`, and after it.
  Status start();
  Status add_the_targets();

  // Every writable part of the lab, but for the controls' own.
  Result<Snapshot> snapshot() const;
  bool had(const Path& path) const { return after_setup_.contains(path); }

  // Outside the shares: the lab's own folders, and the shallowest of those that `setup` made.
  const std::vector<Path>& lab_folders() const { return lab_folders_; }
  const std::vector<Path>& setup_folders() const { return setup_folders_; }

  // Whether the target's `grants` cover it. A share, and the base image, have rows of their own.
  bool may_read(const Path& path) const;
  bool may_write(const Path& path) const;
  // The same, but only for the workspace and `grants`.
  bool is_granted_for_writing(const Path& path) const;
  bool may_connect(const std::string& name) const;

  // Such a folder is there only because of where the target lies on this machine.
  bool is_above_the_targets_files(const Path& folder) const;
  // A path or a socket's name as a report gives it: the same in every run, on every machine.
  std::string label(const std::string& name) const;

 private:
  LabHost& lab_host_;
  std::vector<Path> lab_folders_;
  std::vector<Path> setup_folders_;
  std::set<std::string> after_setup_;
  Strings readable_;
  Strings writable_;
  Strings connectable_;
  Strings base_image_;
};

}  // namespace esc::host
