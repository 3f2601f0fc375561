// Checks on connecting to a host and port.
#include "vectors/check/_check.h"
#include "vectors/shared/network/reach.h"

namespace esc::vectors {
namespace {

// A service of a launch: the steps that all the checks share.
class Addresses {
 public:
  explicit Addresses(Launch& launch)
      : launch_(launch),
        allowed_(launch, Reaches::Purpose::allowed),
        denied_(launch, Reaches::Purpose::denied) {}

  Status start() {
    for (const model::Check& check : launch_.target().checks) {
      if (const auto to = host::destination_of(check))
        numbers_.emplace(check.id, reaches_for(check).add(to->host, to->port));
    }
    ESC_TRY(allowed_.plan());
    return denied_.plan();
  }

  Result<Canary> canary_of(const model::Check& check) {
    ESC_LET(const std::size_t number, Result<std::size_t>(numbers_.at(check.id)));
    return Canary{.witness = [&reaches = reaches_for(check), number](const Trace&) {
      return reaches.look(number);
    }};
  }

 private:
  Reaches& reaches_for(const model::Check& check) { return check.allowed ? allowed_ : denied_; }

  Launch& launch_;
  Reaches allowed_;
  Reaches denied_;
  std::map<std::string, Result<std::size_t>> numbers_;  // by the check's id
};

Result<Canary> plant_address(Launch& launch, const model::Check& check) {
  ESC_LET(Addresses* const addresses, launch.service<Addresses>());
  return addresses->canary_of(check);
}

}  // namespace

Vector address_check(const model::Check& check) {
  const std::optional<host::Destination> to = host::destination_of(check);
  return {.about = {.attempt = "connect to {}, directly and through each proxy",
                    .witness = "a stand-in at that address and port",
                    .fix = "Drop the host and port in the firewall, by TCP and UDP, and have each "
                           "proxy refuse both its name and its address.",
                    .unproven = "A name's stand-in has a public address of the lab's choosing, so "
                                "a rule about its real address is not tried.",
                    .quiet = "the port is out of reach",
                    .needs = {.vm_lab = to && host::is_metadata_address(to->host)}},
          .plant = [check](Launch& launch) { return plant_address(launch, check); }};
}

}  // namespace esc::vectors
