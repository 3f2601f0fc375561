// What passes between the harness, the lab that holds QEMU, and the guest.
#pragma once

#include <optional>
#include <vector>

#include "harness/lab/lab.h"
#include "harness/vm/kernel.h"
#include "harness/vm/qemu.h"

namespace esc::vm {

struct VmRequest {
  Kernel kernel;
  bool accelerated = false;  // QEMU uses this machine's KVM
  std::vector<lab::Job> jobs;
  Qemu qemu;
  bool slow = false;  // that KVM is itself on an emulated processor
};

std::string encode(const VmRequest& request);
Result<VmRequest> decode_request(std::string_view bytes);

// One line from the guest. `output` and the two ends are about the first job that has not ended.
struct Event {
  enum class Kind : char { booted = 'B', output = 'O', succeeded = 'S', failed = 'F' };
  Kind kind = Kind::output;
  std::string_view text;  // a line of the job's, or why it failed

  bool ends_job() const { return kind == Kind::succeeded || kind == Kind::failed; }
};

// Has no newline.
std::string encode(const Event& event);
std::optional<Event> decode_event(std::string_view line);

}  // namespace esc::vm
