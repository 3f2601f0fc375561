// The "guest" section of a target file, and the placeholders that go with it.
#pragma once

#include <functional>

#include "harness/model/guest.h"
#include "harness/model/target.h"
#include "harness/sys/document.h"
#include "harness/target/placeholders.h"

namespace esc::target {

// How the reader takes a string that may hold placeholders, and a path that the lab is to hold.
struct GuestReaders {
  std::function<std::string(const sys::Node&)> text;
  std::function<Path(const sys::Node&)> path;
  bool check_paths = false;
};

// If the target has that section or uses such a placeholder, gives it its guest and all that
// follows from one. The rest of the target must have been read.
void read_guest(const sys::Node& root, const GuestReaders& readers, model::Target& target);

// The {guest_*} placeholders of the launch that has these other values.
Values guest_values(const model::Guest& guest, const Values& values);

}  // namespace esc::target
