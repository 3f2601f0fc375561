// Pins that are read from files. Those that need a program to run are measured in a lab.
#pragma once

#include "harness/model/target.h"

namespace esc::pins {

// A file gives its digest. A key in a lock file gives its value as the version, and the value's
// digest, so that the file's other keys do not move the pin.
Result<model::Pin> read_pin(const model::PinSource& source);

// The value of `key` in JSON (a dotted path), in a go.mod, Makefile or Dockerfile, or in lines of
// `key = value` under optional [sections]. `name` tells which, and begins every error.
Result<std::string> lock_value(std::string_view text, const std::string& key,
                               const std::string& name);

}  // namespace esc::pins
