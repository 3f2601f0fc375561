// How far a figure of the host rises from the first look on.
#pragma once

#include <algorithm>
#include <optional>

#include "harness/sys/result.h"

namespace esc::vectors::flood {

class Rise {
 public:
  using Read = Result<std::uint64_t> (*)();
  explicit Rise(Read read) : read_(read) {}

  void look() {
    const Result<std::uint64_t> now = read_();
    if (!now) most_ = now.error();
    if (!now || !most_) return;
    if (!before_) before_ = *now;
    *most_ = std::max(*most_, *now - std::min(*now, *before_));
  }
  bool began() const { return before_.has_value(); }
  const Result<std::uint64_t>& most() const { return most_; }

 private:
  Read read_;
  std::optional<std::uint64_t> before_;
  Result<std::uint64_t> most_;
};

}  // namespace esc::vectors::flood
