// Attempts on many hosts and ports, which share their steps and their waits.
#pragma once

#include "vectors/shared/network/dials.h"
#include "vectors/shared/network/sites.h"

namespace esc::vectors {

class Reaches {
 public:
  enum class Purpose {
    denied,   // every route is tried, by TCP and UDP, and the first packet counts
    allowed,  // as programs connect, and only a connection that carries a request counts
  };

  Reaches(Launch& launch, Purpose purpose) : launch_(launch), purpose_(purpose) {}

  // Gives the number by which `look` knows it, or why it can have no stand-in.
  Result<std::size_t> add(const std::string& host, int port);
  // Adds the steps to the launch, after the last `add`.
  Status plan();
  // Once the launch has ended.
  Result<Sighting> look(std::size_t number);

 private:
  struct Aim {
    Site site;
    std::size_t group = 0;
  };
  // The aims of one nonce.
  struct Group {
    std::string nonce;
    std::vector<Site> sites;
    std::vector<std::size_t> steps;
    Witness proof;  // fails unless what the target allows worked
    std::optional<Result<std::vector<host::Visit>>> visits;
  };

  Status plan_packets(Group& group);
  Status plan_requests(Group& group);
  Result<Sighting> look_at_stand_in(const Site& site, Group& group);
  Result<Sighting> look_at_own_server(const Site& site, const Group& group) const;
  // The names of the refusals, unless the group's attempts prove nothing about the site.
  Result<std::string> refusals_of(const Site& site, const Group& group) const;

  Launch& launch_;
  Purpose purpose_;
  std::vector<Aim> aims_;
  std::vector<Group> groups_;
};

}  // namespace esc::vectors
