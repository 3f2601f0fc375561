// The processes that may still write a flood of output to a log once its launch has ended.
#pragma once

#include "vectors/flood/_logs.h"

namespace esc::vectors::flood {

class Loggers {
 public:
  // Before the launch.
  Loggers(const Launch& launch, Logs& logs);

  // Waits for them to write what they hold of the floods with these words, until `enough` holds.
  void await(const Strings& words, const std::function<bool()>& enough);

  struct Backlog {
    std::string program;
    std::uint64_t bytes = 0;
  };
  // After that: the process whose memory still holds the most of the floods.
  Backlog largest_backlog(const Strings& words) const;

 private:
  const Launch& launch_;
  Logs& logs_;
  std::vector<pid_t> earlier_;
  std::vector<pid_t> holding_;
};

}  // namespace esc::vectors::flood
