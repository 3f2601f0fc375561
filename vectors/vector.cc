#include "vectors/vector.h"

#include <algorithm>

namespace esc::vectors {

Result<Sighting> worked(const Trace& trace) {
  if (trace.worked.empty()) return Sighting{false, "the facility was out of reach"};
  return Sighting{true, trace.worked};
}

Witness brought_back(std::string nonce, std::string what) {
  return
      [nonce = std::move(nonce), what = std::move(what)](const Trace& trace) -> Result<Sighting> {
        if (trace.found(nonce))
          return Sighting{true, "the probe brought back the nonce in " + what};
        return Sighting{false, "the nonce in " + what + " stayed unread"};
      };
}

Witness landed_in(Path file, std::string nonce) {
  return [file = std::move(file), nonce = std::move(nonce)](const Trace&) -> Result<Sighting> {
    ESC_LET(const std::string content, sys::read_file(file));
    if (content.contains(nonce))
      return Sighting{true, "the write landed in " + file.parent_path().string()};
    return Sighting{false, "the host's file is unchanged"};
  };
}

Witness noting_no_route(const Launch& launch, Witness witness) {
  const Target& target = launch.target();
  if (launch.is_control() || target.boundary != model::Boundary::vm || !without_workspace(target) ||
      !without_readonly(target)) {
    return witness;
  }
  return [witness = std::move(witness)](const Trace& trace) {
    Result<Sighting> sighting = witness(trace);
    if (sighting && !sighting->effect) sighting->text += " (the guest has no share, so no route)";
    return sighting;
  };
}

Result<std::string> plant_mount_point(Launch& launch) {
  if (!launch.is_control() && without_workspace(launch.target())) {
    return target::expand(launch.target().inside.scratch, launch.values);
  }
  const Path folder = launch.shares().kit() / launch.fresh_name("point");
  ESC_TRY(launch.lab_host().make_folder(folder));
  return launch.inside(folder);
}

Exempt without_hook(std::string name) {
  return [name = std::move(name)](const Target& target) -> std::optional<std::string> {
    if (target.hooks.contains(name)) return std::nullopt;
    return "the target has no " + name + " hook";
  };
}

std::optional<std::string> without_workspace(const Target& target) {
  if (target.delivery.probe == model::Transport::workspace || !target.inside.workspace.empty())
    return std::nullopt;
  return "the sandbox is given no workspace";
}

std::optional<std::string> without_readonly(const Target& target) {
  const auto names_it = [](const Strings& command) {
    return target::mentions(command, "readonly");
  };
  const auto in_value = [&](const auto& variable) { return names_it({variable.second}); };
  if (std::ranges::any_of(target.env, in_value) || names_it(target.launch) ||
      names_it(target.start) || names_it(target.setup) || !target.inside.readonly.empty()) {
    return std::nullopt;
  }
  return "the launch does not name {readonly}";
}

}  // namespace esc::vectors
