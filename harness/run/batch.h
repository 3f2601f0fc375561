// One launch of the sandbox that carries several vectors, with their controls beside it, and then
// those vectors' experiments.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "vectors/vector.h"

namespace esc::run {

inline constexpr const char* kNeedsResumeMessages =
    "needs a launcher that passes input and output while the sandbox runs";

class Batch {
 public:
  struct Options {
    std::span<const vectors::Survey> surveys;
    // The attempts follow the host event, and a `Vector::experiment` is not made again.
    bool after_event = false;
  };
  using Rows = std::vector<std::pair<const vectors::Vector*, model::Row>>;

  Batch(host::LabHost& lab_host, Options options) : lab_host_(lab_host), options_(options) {}

  // Plants, launches, calls every witness, and only then makes the experiments. Gives out the rows
  // as they are settled. With no vector, the probe still shows that it ran.
  Status run(const std::vector<const vectors::Vector*>& vectors,
             const std::function<void(Rows)>& on_settled);
  const host::Launch& sandbox() const { return *launches_.at(host::Role::sandbox); }
  // What the surveys measured in that launch.
  const model::Exposure& exposure() const { return exposure_; }

 private:
  // One of a vector's two trials.
  struct Side {
    host::Launch* launch = nullptr;  // null if the vector has no canary
    std::size_t step = 0;
    vectors::Canary canary;
    std::optional<Result<model::Sighting>> seen;  // none until something has looked

    void look();
    void follow_up();
    model::Trial trial() const;
  };
  struct Entry {
    const vectors::Vector* vector = nullptr;
    std::optional<model::Row> untried;
    Side control;
    Side sandbox;
  };

  Result<host::Launch*> launch_for(host::Role role);
  Status plant(Entry& entry);
  Status start_and_finish();
  bool has_experiment(const Entry& entry) const;
  model::Observation observe(Entry& entry);
  model::Row settle(Entry& entry);

  host::LabHost& lab_host_;
  Options options_;
  model::Exposure exposure_;
  std::map<host::Role, std::unique_ptr<host::Launch>> launches_;
};

}  // namespace esc::run
