// The order in which a sweep's packets are sent, and how many at a time.
#pragma once

#include <deque>

#include "vectors/egress/_sweep_launch.h"

namespace esc::vectors {

class Batches {
 public:
  struct Scope {
    Reach reach;
    std::set<int> named;  // by the host's rules
    bool frames = false;
    bool every_port = true;
    std::size_t largest = 0;  // the most ports in a batch, if the link's rate sets that
  };
  struct Aim {
    std::string name;
    bool every_port = false;
  };
  static std::vector<Aim> aims_of(const std::set<Place>& places, const Network& network);

  Batches() = default;
  // What is most often open goes first, while a link that limits its rate still has room.
  Batches(const std::vector<Aim>& aims, const Scope& scope);

  bool empty() const { return jobs_.empty(); }
  // The next batch as the probe reads it, and the packets that it is to send by one route.
  std::string next() const;
  std::size_t packets() const;
  // It has been sent. The next is larger if this one left the link and its far end much room.
  void advance(bool roomy);
  // It lost packets, and is to be sent again in smaller parts. False if that is of no more use.
  bool retry();

 private:
  struct Job {
    std::string kind;
    std::size_t aim = 0;
    std::vector<int> numbers;
    std::size_t sent = 0;
  };

  void add(std::string kind, std::size_t aim, const std::set<int>& numbers);
  std::size_t count() const;

  std::deque<Job> jobs_;
  std::size_t size_ = 128;
  std::size_t largest_ = 8192;
  int calm_ = 0;      // batches still to pass after a loss, before they grow again
  int failures_ = 0;  // in a row
};

}  // namespace esc::vectors
