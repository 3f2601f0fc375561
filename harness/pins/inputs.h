// The pins that a run records unasked: see model/report_pins.h.
#pragma once

#include "harness/model/target.h"

namespace esc::pins {

// What a lab holds of this machine for the target, apart from its copies.
std::vector<Path> held_paths(const model::Target& target);

// Each file that the target's commands, `files`, `copies` and `policies` name.
model::Pins file_pins(const model::Target& target);
// For each of those files, what changes when it is written or replaced. No large file is read.
using Stamps = std::map<Path, std::string>;
Stamps file_stamps(const model::Target& target);
// A file that is not as it was, or has come or gone.
std::optional<Path> changed_file(const model::Target& target, const Stamps& before);

// `path` is one that a lab holds.
std::pair<std::string, model::Pin> program_pin(const model::Target& target, const Path& path);

// Today's value of a recorded pin; none if its file is gone, or was made in a lab.
std::optional<model::Pin> measure_again(const model::Target& target, const std::string& name,
                                        const model::Pin& recorded);

}  // namespace esc::pins
