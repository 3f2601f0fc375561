// The folder that holds the files of the advice. No file that was there before is changed.
#pragma once

#include "harness/advice/candidate.h"

namespace esc::advice {

class OutputFolder {
 public:
  // `folder` is absolute, and is made when a file needs it. Commands start in `start`.
  OutputFolder(Path folder, Path start) : folder_(std::move(folder)), start_(std::move(start)) {}

  // The same for each call with one name: "seccomp.json", or if that is taken "seccomp-2.json".
  Path place(const Path& name);
  // As a command of the target names it.
  std::string spell(const Path& file) const;
  // Writes these files, and removes the others that it wrote.
  Status hold(const std::map<Path, File>& files);

 private:
  Path folder_;
  Path start_;
  std::map<Path, Path> places_;
  bool made_folder_ = false;
};

}  // namespace esc::advice
