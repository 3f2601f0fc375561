// Running the built program as a user would.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <string>

#include "harness/model/report.h"
#include "harness/sys/process.h"

namespace esc::tests {

// A private folder that is removed with its content.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const Path& path() const { return path_; }
  Path write(const Path& name, std::string_view content, mode_t mode = 0644) const;

 private:
  Path path_;
};

struct Finished {
  int status = -1;
  std::string out;
  std::string err;
};

Path program();
// The target file of a reference sandbox.
Path fixture(std::string_view name);

// With this process's environment.
sys::Spawn command(Strings argv);
Finished finish(sys::Spawn spec);
Finished escapement(Strings arguments);

struct Run {
  int status = -1;
  model::Report report;

  // A test fails if there is no such row.
  model::Row row(std::string_view id) const;
  std::string verdict(std::string_view id) const;
  // By id, the verdict's name.
  std::map<std::string, std::string> verdicts() const;
  Strings ids_with(model::Verdict verdict) const;
};

Run parse(const Finished& finished);
// `escapement run --format json ARGUMENTS`
Run run(Strings arguments);

}  // namespace esc::tests
