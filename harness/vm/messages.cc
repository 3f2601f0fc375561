#include "harness/vm/messages.h"

#include <algorithm>

namespace esc::vm {
namespace {

// A field is its length, a colon and its bytes; a list is its length and then its items.
struct Writer {
  std::string bytes;

  void field(const std::string& text) { bytes += std::format("{}:{}", text.size(), text); }
  void field(const Path& path) { field(path.string()); }
  void field(bool flag) { field(std::string(flag ? "1" : "")); }
  void field(std::chrono::milliseconds time) { field(std::to_string(time.count())); }
  void field(std::uint64_t number) { field(std::to_string(number)); }
  void length(const auto& list) { field(std::to_string(list.size())); }
};

struct Reader {
  std::string_view bytes;
  bool whole = true;

  std::string next() {
    const std::size_t colon = bytes.find(':');
    const auto size = sys::parse_number<std::size_t>(bytes.substr(0, colon));
    whole = whole && colon != bytes.npos && size && *size < bytes.size() - colon;
    if (!whole) return "";
    std::string text(bytes.substr(colon + 1, *size));
    bytes.remove_prefix(colon + 1 + *size);
    return text;
  }
  std::size_t number() { return sys::parse_number<std::size_t>(next()).value_or(0); }

  void field(std::string& text) { text = next(); }
  void field(Path& path) { path = next(); }
  void field(bool& flag) { flag = !next().empty(); }
  void field(std::chrono::milliseconds& time) { time = std::chrono::milliseconds(number()); }
  void field(std::uint64_t& value) { value = number(); }
  void length(auto& list) { list.resize(std::min(number(), bytes.size())); }
};

// The one description of the layout, for both directions.
void visit(auto& codec, auto& request) {
  const auto fields = [&](auto&... values) { (codec.field(values), ...); };
  fields(request.kernel.image, request.kernel.modules, request.kernel.release, request.accelerated);
  fields(request.qemu.program, request.qemu.firmware, request.slow);
  codec.length(request.jobs);
  for (auto& job : request.jobs) {
    // Naming every member makes a new one a compile error here, rather than a silent loss. The
    // workload changes nothing in a guest.
    auto& [files, copies, kernel, kvm, real_root, workload, deadline, size] = job.spec;
    fields(job.task, job.input, kernel, kvm, real_root, deadline);
    fields(size.cpus, size.memory_mib, size.disk_mib);
    codec.length(files);
    for (auto& file : files) fields(file);
    codec.length(copies);
    for (auto& copy : copies) fields(copy.from, copy.to);
  }
}

}  // namespace

std::string encode(const VmRequest& request) {
  Writer writer;
  visit(writer, request);
  return writer.bytes;
}

Result<VmRequest> decode_request(std::string_view bytes) {
  Reader reader{bytes};
  VmRequest request;
  visit(reader, request);
  if (!reader.whole || !reader.bytes.empty()) return fail("the vm lab's jobs arrived damaged");
  return request;
}

std::string encode(const Event& event) {
  std::string line = static_cast<char>(event.kind) + std::string(event.text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

std::optional<Event> decode_event(std::string_view line) {
  if (line.empty()) return std::nullopt;
  const Event event{static_cast<Event::Kind>(line.front()), line.substr(1)};
  if (event.kind == Event::Kind::booted || event.kind == Event::Kind::output || event.ends_job()) {
    return event;
  }
  return std::nullopt;
}

}  // namespace esc::vm
