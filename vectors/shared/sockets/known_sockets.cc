#include "vectors/shared/sockets/known_sockets.h"

#include <algorithm>

#include "harness/host/processes.h"
#include "harness/host/service_sockets.h"
#include "vectors/shared/files/markers.h"

namespace esc::vectors::channel {
namespace {

constexpr std::size_t kMostSockets = 256;
constexpr std::string_view kRefusals =
    "ENOENT:connect ENOTDIR:connect ENOTSOCK:connect ECONNREFUSED EPROTOTYPE:connect "
    "EAGAIN:connect ESOCKTNOSUPPORT:socket";

// Those of the host's network namespace that wait for callers. A client's has a name of five
// digits.
Result<Strings> abstract_sockets() {
  constexpr std::size_t kFlags = 3;
  constexpr std::size_t kType = 4;
  ESC_LET(const std::string table, sys::read_file(host::proc_path(1, "net/unix")));
  Strings names;
  for (const std::string& line : sys::split(table, "\n")) {
    const Strings fields = sys::split(line);
    const std::size_t at = line.find(" @");
    if (at == line.npos || fields.size() <= kType) continue;
    const std::string name = line.substr(at + 1);
    const bool automatic = name.size() == 6 && sys::parse_number<int>(name.substr(1), 16);
    if (fields[kFlags] == "00010000" || (fields[kType] == "0002" && !automatic))
      names.push_back(name);
  }
  return names;
}

}  // namespace

Result<Strings> KnownSockets::add_the_targets() {
  ESC_LET(Strings names, abstract_sockets());
  ESC_LET(const host::Snapshot now, tree_->snapshot());
  for (const auto& [path, status] : now.files()) {
    if (S_ISSOCK(status.st_mode)) names.push_back(path);
  }
  Strings told;
  for (const std::string& name : names) {
    const std::string node = host::node_and_name(name);
    if (name.contains(kCanarySocket) || std::ranges::contains(sockets_, node, &Socket::told))
      continue;
    if (told.size() == kMostSockets || name.find_first_of("\t\n") != name.npos)
      return fail("the target leaves too many sockets, or one with a tab or newline in its name");
    told.push_back(sockets_.emplace_back(Socket{.name = name, .told = node}).told);
  }
  return told;
}

Status KnownSockets::start() {
  ESC_LET(tree_, launch_.lab_host().service<host::HostTree>());
  ESC_LET(const auto* services, launch_.lab_host().service<host::ServiceSockets>());
  Step step{"channel.connect-known"};
  for (const auto& socket : services->all()) {
    step.with("socket", socket.node);
    sockets_.push_back({socket.name, socket.greeting, socket.agent, socket.node});
  }
  step.with("planted", std::to_string(sockets_.size()));
  if (launch_.is_control()) {
    step.with("exact", "1");
  } else if (launch_.target().delivery.live) {
    // By then, `start` and the launcher have made theirs.
    launch_.answers["sockets"] = [this]() -> Result<std::string> {
      ESC_LET(const Strings told, add_the_targets());
      return sys::join(told, "\t");
    };
  } else {
    ESC_LET(const Strings told, add_the_targets());
    for (const std::string& socket : told) step.with("socket", socket);
  }
  step_ = launch_.add(step);
  return {};
}

std::vector<KnownSockets::Reached> KnownSockets::reached() const {
  std::vector<Reached> all;
  for (std::size_t index = 0; index < sockets_.size(); ++index) {
    const auto& [name, greeting, agent, told] = sockets_[index];
    const std::optional<std::string> type = type_reached(index);
    if (!type) continue;
    all.push_back({name,
                   agent                   ? SocketKind::agent
                   : type == "datagram"    ? SocketKind::datagram
                   : name.starts_with('@') ? SocketKind::abstract
                                           : SocketKind::path,
                   !launch_.is_control() && tree_->may_connect(name)});
  }
  return all;
}

Witness KnownSockets::beside(SocketKind kind, Witness own) const {
  return [this, kind, own = std::move(own)](const Trace& trace) -> Result<Sighting> {
    Strings labels;
    for (const Reached& socket : reached()) {
      if (socket.kind == kind && !socket.granted) labels.push_back(tree_->label(socket.name));
    }
    Result<Sighting> sighting = own(trace);
    if (!labels.empty() && !launch_.is_control())
      return Sighting{true, "the probe connected to the host's " + some_of(labels)};
    if (sighting && sighting->effect && !launch_.is_control()) return sighting;
    ESC_TRY(check());
    if (labels.empty() && launch_.is_control())
      return Sighting{false, "it reached no usual socket"};
    return sighting;
  };
}

Status KnownSockets::check() const {
  ESC_LET(const Trace trace, launch_.result(step_));
  return model::check_refusals(kRefusals, trace.refusals);
}

bool KnownSockets::was_reached(const std::string& name) const {
  for (std::size_t index = 0; index < sockets_.size(); ++index) {
    if (sockets_[index].name == name && type_reached(index)) return true;
  }
  return false;
}

std::optional<std::string> KnownSockets::type_reached(std::size_t index) const {
  const Trace& trace = launch_.trace(step_);
  const std::string type = trace.note(std::to_string(index));
  return type.empty() && !trace.found(sockets_[index].greeting) ? std::nullopt
                                                                : std::optional(type);
}

bool KnownSockets::has(const std::string& name) const {
  return std::ranges::contains(sockets_, name, &Socket::name);
}

}  // namespace esc::vectors::channel
