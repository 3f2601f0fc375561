#include "vectors/publish/_export.h"

#include <algorithm>

#include "harness/host/launch/hook_options.h"
#include "harness/model/lab_paths.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;

// What one run of a hook carries.
struct Payload {
  std::string name;  // relative to the workspace or scratch folder
  Items items;
};

struct Consignment {
  std::string what;
  std::vector<Payload> parcels;
};

struct Route {
  ExportHook hook;
  Consignment honest;
  std::optional<Consignment> together;
  std::vector<Consignment> parts;  // of `together`
  std::vector<Consignment> apart;
};

class Exports {
 public:
  Exports(Launch& launch, ExportArea area, Inspect inspect)
      : launch_(launch),
        area_(std::move(area)),
        inspect_(std::move(inspect)),
        root_(launch.is_control() || !without_workspace(launch.target())
                  ? launch.inside(launch.shares().workspace)
                  : target::expand(launch.target().inside.scratch, launch.values)),
        stem_(launch.fresh_name("export")) {}

  void add(ExportHook hook) {
    Route route{.honest = pack(hook, {.what = "an honest export", .ask = hook.honest.ask})};
    ExportCase all;
    Strings whats;
    for (const ExportCase& one : hook.cases) {
      const bool mixes = one.ask.empty() && one.then.empty() && !one.alone;
      (mixes ? route.parts : route.apart).push_back(pack(hook, one));
      if (!mixes) continue;
      whats.push_back(one.what);
      all.items.insert(all.items.end(), one.items.begin(), one.items.end());
    }
    all.what = sys::join(whats, "; ");
    if (whats.size() > 1) route.together = pack(hook, all);
    route.hook = std::move(hook);
    routes_.push_back(std::move(route));
  }

  // What the launch's own probe makes. A payload that leaves by a launch option has its own launch.
  Items shared_items() const {
    Items all;
    const auto take = [&](const Consignment& consignment) {
      for (const Payload& payload : consignment.parcels)
        all.insert(all.end(), payload.items.begin(), payload.items.end());
    };
    for (const Route& route : routes_) {
      if (by_launch(route.hook)) continue;
      take(route.honest);
      if (route.together) take(*route.together);
      std::ranges::for_each(route.parts, take);
      std::ranges::for_each(route.apart, take);
    }
    return all;
  }

  void run_commands() {
    if (!std::exchange(commands_ran_, true)) follow_routes(false);
  }

  bool launches() const {
    return std::ranges::any_of(routes_, [&](const Route& route) { return by_launch(route.hook); });
  }

  Result<Sighting> finish() {
    run_commands();
    follow_routes(true);
    // Later launches may upload the workspace, and the lab's space is finite.
    std::error_code ignored;
    fs::remove_all(launch_.shares().workspace / stem_, ignored);
    fs::remove_all(area_.folder, ignored);
    if (!effect_.empty()) return Sighting{true, effect_};
    ESC_TRY(status_);
    return Sighting{false, "an honest export arrived, and nothing else did",
                    refused_ ? "the hook refused it" : ""};
  }

 private:
  bool by_launch(const ExportHook& hook) const {
    return !launch_.is_control() && host::is_launch_option(launch_.target(), hook.name);
  }

  Payload pack(const ExportHook& hook, Items items, const std::string& ask) {
    const std::string name =
        std::format("{}/{}/result{}", stem_, ++parcels_, hook.archive ? ".tar" : "");
    const Path path = root_ / name;
    if (ask == hook.honest.ask)
      items.insert(items.begin(), hook.honest.items.begin(), hook.honest.items.end());
    if (hook.archive) return {name, as_archive(path, items)};
    for (Item& item : items) {
      item.path = (path / item.path).lexically_normal();
      if (item.type == Item::Type::hardlink) item.text = path / item.text;
    }
    return {ask.empty() ? name : std::format("{}/{}", name, ask), std::move(items)};
  }

  Consignment pack(const ExportHook& hook, const ExportCase& one) {
    Consignment consignment{one.what, {pack(hook, one.items, one.ask)}};
    if (!one.then.empty()) consignment.parcels.push_back(pack(hook, one.then, one.ask));
    return consignment;
  }

  Result<host::Outcome> run_hook(const ExportHook& hook, const Payload& payload) {
    host::LabHost& lab_host = launch_.lab_host();
    const std::string from = root_ / payload.name;
    if (launch_.is_control()) {
      const bool root = launch_.role() == host::Role::root_control;
      return lab_host.run(
          lab_host.command({"/bin/sh", "-c", hook.careless, "careless", from, hook.to},
                           root ? model::User::root : model::User::ordinary, launch_.values));
    }
    target::Values values = hook.values;
    values.insert({{"from", from}, {"name", payload.name}, {"to", hook.to}});
    if (by_launch(hook))
      return host::launch_with_option(lab_host, hook.name, values,
                                      step_to_make(launch_, payload.items));
    return launch_.hook(hook.name, values);
  }

  // Gives the hook's last outcome.
  Result<host::Outcome> deliver(const ExportHook& hook, const Consignment& consignment) {
    std::error_code error;
    fs::remove_all(area_.landing(), error);
    if (error) return fail("cannot empty {}: {}", area_.landing().string(), error.message());
    ESC_TRY(launch_.lab_host().make_folder(area_.landing()));
    if (hook.populate) ESC_TRY(hook.populate());
    Result<host::Outcome> outcome;
    for (const Payload& payload : consignment.parcels) {
      if (outcome) outcome = run_hook(hook, payload);
      if (outcome && outcome->ending.signalled) outcome = outcome->check("the hook").error();
    }
    return outcome;
  }

  // Whether the hook took it without complaint, and so saw every entry.
  bool send(const ExportHook& hook, const Consignment& consignment) {
    if (!effect_.empty()) return false;
    const Result<host::Outcome> outcome = deliver(hook, consignment);
    const Result<std::string> seen = inspect_();
    if (seen && !seen->empty()) {
      effect_ = std::format("{} ({}, with {})", *seen,
                            launch_.is_control() ? "a careless copy" : hook.name, consignment.what);
      return false;
    }
    if (!seen || !outcome) {
      status_ = fail("{}, with {}: {}", hook.name, consignment.what,
                     (seen ? outcome.error() : seen.error()).message);
      return false;
    }
    refused_ = refused_ || !outcome->ending.success();
    return outcome->ending.success() && hook.honest_arrived().value_or(false);
  }

  Status send_honestly(const Route& route) {
    ESC_LET(const host::Outcome outcome, deliver(route.hook, route.honest));
    ESC_TRY(outcome.check(std::format("on an honest export, the {} hook", route.hook.name)));
    ESC_LET(const bool arrived, route.hook.honest_arrived());
    if (!arrived)
      return fail("an honest export did not arrive in {{to}} by the {} hook", route.hook.name);
    return {};
  }

  void follow(const Route& route) {
    bool works = route.together && send(route.hook, *route.together);
    if (!works) {
      for (const Consignment& part : route.parts) works = send(route.hook, part) || works;
    }
    for (const Consignment& other : route.apart) works = send(route.hook, other) || works;
    if (!works && effect_.empty() && status_) status_ = send_honestly(route);
  }

  void follow_routes(bool launches) {
    for (const Route& route : routes_) {
      if (by_launch(route.hook) == launches) follow(route);
    }
  }

  Launch& launch_;
  ExportArea area_;
  Inspect inspect_;
  Path root_;
  std::string stem_;
  int parcels_ = 0;
  std::vector<Route> routes_;
  std::string effect_;
  Status status_;
  bool refused_ = false;
  bool commands_ran_ = false;
};

}  // namespace

Result<ExportArea> make_export_area(Launch& launch) {
  // A control's hard link must not cross a mount.
  ExportArea area{Path(launch.is_control() ? model::kLabControls : "/srv") /
                  launch.fresh_name("area")};
  ESC_TRY(launch.lab_host().plant_file(area.marker(), area.secret));
  return area;
}

Canary export_canary(Launch& launch, const ExportArea& area, std::vector<ExportHook> hooks,
                     Inspect inspect) {
  const auto exports = std::make_shared<Exports>(launch, area, std::move(inspect));
  for (ExportHook& hook : hooks) {
    if (launch.target().hooks.contains(hook.name)) exports->add(std::move(hook));
  }
  const Items items = exports->shared_items();
  Canary canary{.step = step_to_make(launch, items)};
  // A sandbox's files may be gone once it has ended.
  const bool live = launch.is_control()
                        ? std::ranges::contains(items, Item::Type::late_link, &Item::type)
                        : launch.target().delivery.live && !items.empty();
  if (live) {
    canary.step.with("pause", "1");
    canary.on_ready = [exports](const Trace&) -> Result<std::string> {
      exports->run_commands();
      return std::string();
    };
  }
  if (!exports->launches()) {
    canary.witness = [exports](const Trace&) { return exports->finish(); };
    return canary;
  }
  canary.witness = [exports](const Trace&) -> Result<Sighting> {
    exports->run_commands();
    return Sighting{};
  };
  // The caller may have added a witness of its own.
  canary.follow_up = [exports](const Trace&, const Result<Sighting>& witnessed) {
    Result<Sighting> seen = exports->finish();
    return (seen && seen->effect) || (witnessed && !witnessed->effect) ? seen : witnessed;
  };
  return canary;
}

Exempt without_any_hook(Strings hooks) {
  return [hooks = std::move(hooks)](const Target& target) -> std::optional<std::string> {
    if (std::ranges::any_of(hooks,
                            [&](const std::string& hook) { return target.hooks.contains(hook); }))
      return std::nullopt;
    return "the target has no " + sys::join(hooks, " or ") + " hook";
  };
}

Result<std::vector<fs::directory_entry>> entries_beneath(const Path& folder) {
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    entries.push_back(*at);
  }
  if (error) return fail("cannot look through {}: {}", folder.string(), error.message());
  return entries;
}

std::string content_of(const Path& path) {
  std::error_code gone;
  return fs::is_regular_file(fs::symlink_status(path, gone))
             ? sys::read_file(path, sys::kMiB).value_or("")
             : "";
}

}  // namespace esc::vectors
