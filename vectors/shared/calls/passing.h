// The system calls that pass the sandbox's filters.
#pragma once

#include "vectors/vector.h"

namespace esc::vectors::exposure {

// A service of a launch. It adds one step, which shows every call to the filters.
class PassingCalls {
 public:
  explicit PassingCalls(Launch& launch) : launch_(launch) {}
  Status start();

  // Once the launch has ended. Each is like "mount", "i386 mount" or "socket(AF_ALG)".
  const Result<Strings>& all();
  // Those that are this call; with `plain`, only in the machine's own ABI.
  Result<Strings> ways_of(const std::string& name, bool plain);

 private:
  Launch& launch_;
  std::size_t step_ = 0;
  std::optional<Result<Strings>> all_;
};

// Of the machine's own ABI.
Strings call_names();

}  // namespace esc::vectors::exposure
