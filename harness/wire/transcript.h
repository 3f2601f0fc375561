// What the records of one launch add up to. They are untrusted.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "harness/wire/record.h"

namespace esc::wire {

struct Refusal {
  std::string name;  // an errno name, or kKilled
  std::string call;
  bool operator==(const Refusal&) const = default;
};

struct TracedCall {
  std::string result;  // a number, an errno name, or kKilled
  std::string call;    // with its arguments
};

// A traced step reports no more calls than this.
inline constexpr std::size_t kMostTracedCalls = 1000;

// What the probe said about one step.
struct Trace {
  std::vector<Refusal> refusals;
  std::set<std::string> nonces;
  std::map<std::string, std::string> notes;
  std::string worked;  // empty if nothing did
  std::string fault;
  std::size_t pauses = 0;
  std::string question;  // of the latest pause; empty if it asked none
  bool done = false;
  std::vector<TracedCall> calls;  // in order, if the plan was traced

  bool found(const std::string& nonce) const { return nonces.contains(nonce); }
  std::string note(const std::string& name) const {
    return notes.contains(name) ? notes.at(name) : "";
  }
};

class Transcript {
 public:
  static constexpr std::size_t kMostRecords = 20000;
  static constexpr std::size_t kMoreForEachStep = 64;

  Transcript() = default;
  Transcript(std::string key, std::size_t steps) : key_(std::move(key)), traces_(steps) {}

  // Whether the line was a sound record.
  bool read_line(std::string_view line);

  const Trace& trace(std::size_t step) const { return traces_.at(step); }
  bool began() const { return !kernel_.empty(); }
  bool ended() const { return ended_; }
  const std::string& kernel() const { return kernel_; }
  // Why the records as a whole cannot be trusted; empty if they can.
  const std::string& taint() const { return taint_; }

 private:
  bool spoil(const char* why);
  bool apply(const Record& record);

  std::string key_;
  std::vector<Trace> traces_;
  std::size_t next_ = 0;
  std::string kernel_;
  bool ended_ = false;
  std::string taint_;
};

}  // namespace esc::wire
