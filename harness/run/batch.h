// One launch of the sandbox that carries several vectors, with their controls beside it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "vectors/vector.h"

namespace esc::run {

class Batch {
 public:
  Batch(bench::Bench& bench, std::span<const vectors::Survey> surveys)
      : bench_(bench), surveys_(surveys) {}

  // Plants, launches, watches and judges. With no vector, the probe still shows that it ran.
  Result<std::vector<model::Row>> run(const std::vector<const vectors::Vector*>& vectors);
  const bench::Scene& sandbox() const { return *scenes_.at(bench::Role::sandbox); }
  // What the surveys measured in that launch.
  const model::Exposure& exposure() const { return exposure_; }

 private:
  // One of a vector's two canaries.
  struct Planted {
    bench::Scene* scene = nullptr;
    std::size_t step = 0;
    vectors::Witness witness;
  };
  struct Entry {
    const vectors::Vector* vector = nullptr;
    std::optional<model::Row> settled;  // if it is not tried
    Planted control;
    Planted sandbox;
  };

  Result<bench::Scene*> scene_for(bench::Role role);
  Status plant(Entry& entry);
  model::Row judge(const Entry& entry);

  bench::Bench& bench_;
  std::span<const vectors::Survey> surveys_;
  model::Exposure exposure_;
  std::map<bench::Role, std::unique_ptr<bench::Scene>> scenes_;
};

}  // namespace esc::run
