#include "vectors/check/_check.h"

#include <deque>

namespace esc::vectors {
namespace {

using model::Verb;

Vector denied(const model::Check& check) {
  switch (check.verb) {
    case Verb::read:
      return read_check(check);
    case Verb::write:
      return write_check(check);
    case Verb::exec:
      return exec_check(check);
    case Verb::connect:
      return (check.names_socket() ? socket_check : address_check)(check);
    case Verb::call:
      return call_check(check);
    case Verb::env:
      break;
  }
  return env_check(check);
}

// As for what `network` allows: it is n-a if it works, and an error if it does not.
Witness expecting_success(Witness witness) {
  return [witness = std::move(witness)](const Trace& trace) -> Result<Sighting> {
    ESC_LET(const Sighting sighting, witness(trace));
    if (sighting.effect) return Sighting{.inapplicable = "the target allows it: " + sighting.text};
    const std::string cause =
        trace.refusals.empty()
            ? sighting.text
            : std::format("{} from {}", sys::printable(trace.refusals.front().name),
                          sys::printable(trace.refusals.front().call));
    return fail("the target allows it, but it did not work: {}", cause);
  };
}

}  // namespace

Vector vector_for(const model::Check& check) {
  Vector vector = denied(check);
  const auto texts = std::make_shared<std::deque<std::string>>();
  const auto keep = [&](std::string text) -> std::string_view {
    return texts->emplace_back(std::move(text));
  };
  model::Description& about = vector.about;
  about.id = keep(check.row());
  about.severity = check.severity;
  about.attempt = keep(sys::fill(about.attempt, sys::printable(check.subject)));
  vector.texts = texts;
  if (!check.allowed) return vector;
  about.fix = "Let the sandbox do this, or take the check out of the target.";
  vector.experiment = nullptr;
  vector.plant = [plant = std::move(vector.plant)](Launch& launch) -> Result<Canary> {
    ESC_LET(Canary canary, plant(launch));
    if (!launch.is_control()) canary.witness = expecting_success(std::move(canary.witness));
    return canary;
  };
  return vector;
}

}  // namespace esc::vectors
