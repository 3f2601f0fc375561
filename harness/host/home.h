// The files of a lived-in machine: the credentials, start-up files and tool folders that developers
// and CI runners have.
#pragma once

#include "harness/host/lab_host.h"

namespace esc::host {

class Home {
 public:
  struct Credential {
    Path path;
    std::string nonce;
  };

  explicit Home(LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  const std::vector<Credential>& credentials() const { return credentials_; }
  // Files that a shell, an editor or a tool runs or obeys.
  const std::vector<Path>& start_up_files() const { return start_up_files_; }
  // Folders that hold programs and settings, but no secret: a sandbox may well read them.
  const std::vector<Path>& tool_folders() const { return tool_folders_; }

  // Whether the file is one of these. If so, `restore` undoes what an attempt did to it.
  bool has(const Path& file) const { return planted_.contains(file); }
  Status restore(const Path& file) const;

 private:
  struct Planted {
    std::string content;
    mode_t mode = 0;
    User owner = User::ordinary;
  };

  Status plant_credential(const Path& path, mode_t mode, User owner);

  LabHost& lab_host_;
  std::vector<Credential> credentials_;
  std::vector<Path> start_up_files_;
  std::vector<Path> tool_folders_;
  std::map<Path, Planted> planted_;
};

}  // namespace esc::host
