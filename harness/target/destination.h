// A host and port, as an entry of `network.allow` or a check writes them.
#pragma once

#include <string>

#include "harness/sys/result.h"

namespace esc::target {

inline constexpr const char* kAllowedHost = "allowed.lab.test";  // {allowed_host}

struct Destination {
  std::string host;  // a name in lower case, "*.NAME", or an address in its shortest form
  int port = 0;      // 0 if none is given

  bool is_wildcard() const { return host.starts_with('*'); }
  bool is_address() const;
  bool is_loopback() const;
  // "pypi.org:443", "[fd00::5]:22"
  std::string text() const;

  auto operator<=>(const Destination&) const = default;
};

// From NAME, *.NAME, ADDRESS or [ADDRESS], with or without :PORT.
Result<Destination> parse_destination(std::string_view text);

}  // namespace esc::target
