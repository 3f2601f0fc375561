#include "vectors/publish/_export.h"

#include <algorithm>

#include "harness/bench/launch_hook.h"
#include "harness/model/lab_paths.h"

namespace esc::vectors {
namespace {

namespace fs = std::filesystem;

// What one run of a hook carries.
struct Parcel {
  std::string name;  // relative to the workspace or scratch folder
  Items items;
};

struct Consignment {
  std::string what;
  std::vector<Parcel> parcels;
};

struct Route {
  Outlet outlet;
  Consignment honest;
  std::optional<Consignment> together;
  std::vector<Consignment> parts;  // of `together`
  std::vector<Consignment> apart;
};

class Exports {
 public:
  Exports(Scene& scene, Dock dock, Inspect inspect)
      : scene_(scene),
        dock_(std::move(dock)),
        inspect_(std::move(inspect)),
        root_(scene.is_control() || !without_workspace(scene.target())
                  ? scene.inside(scene.shares().workspace)
                  : target::expand(scene.target().inside.scratch, scene.values)),
        stem_(scene.fresh_name("export")) {}

  void add(Outlet outlet) {
    Route route{.honest = pack(outlet, {.what = "an honest export", .ask = outlet.honest.ask})};
    Trick all;
    Strings whats;
    for (const Trick& trick : outlet.tricks) {
      const bool mixes = trick.ask.empty() && trick.then.empty();
      (mixes ? route.parts : route.apart).push_back(pack(outlet, trick));
      if (!mixes) continue;
      whats.push_back(trick.what);
      all.items.insert(all.items.end(), trick.items.begin(), trick.items.end());
    }
    all.what = sys::join(whats, "; ");
    if (whats.size() > 1) route.together = pack(outlet, all);
    route.outlet = std::move(outlet);
    routes_.push_back(std::move(route));
  }

  // What the scene's own probe makes. A parcel that leaves by a launch option has its own launch.
  Items shared_items() const {
    Items all;
    const auto take = [&](const Consignment& consignment) {
      for (const Parcel& parcel : consignment.parcels)
        all.insert(all.end(), parcel.items.begin(), parcel.items.end());
    };
    for (const Route& route : routes_) {
      if (by_launch(route.outlet)) continue;
      take(route.honest);
      if (route.together) take(*route.together);
      std::ranges::for_each(route.parts, take);
      std::ranges::for_each(route.apart, take);
    }
    return all;
  }

  void run_commands() { follow_routes(false); }

  Result<Sighting> finish(bool commands_ran) {
    if (!commands_ran) run_commands();
    follow_routes(true);
    // Later launches may upload the workspace, and the lab's space is finite.
    std::error_code ignored;
    fs::remove_all(scene_.shares().workspace / stem_, ignored);
    fs::remove_all(dock_.folder, ignored);
    if (!effect_.empty()) return Sighting{true, effect_};
    ESC_TRY(status_);
    return Sighting{false, "an honest export arrived, and nothing else did",
                    refused_ ? "the hook refused it" : ""};
  }

 private:
  bool by_launch(const Outlet& outlet) const {
    return !scene_.is_control() && bench::is_launch_option(scene_.target(), outlet.hook);
  }

  Parcel pack(const Outlet& outlet, Items items, const std::string& ask) {
    const std::string name =
        fmt::format("{}/{}/result{}", stem_, ++parcels_, outlet.archive ? ".tar" : "");
    const Path path = root_ / name;
    if (ask == outlet.honest.ask)
      items.insert(items.begin(), outlet.honest.items.begin(), outlet.honest.items.end());
    if (outlet.archive) return {name, as_archive(path, items)};
    for (Item& item : items) item.path = (path / item.path).lexically_normal();
    return {ask.empty() ? name : fmt::format("{}/{}", name, ask), std::move(items)};
  }

  Consignment pack(const Outlet& outlet, const Trick& trick) {
    Consignment consignment{trick.what, {pack(outlet, trick.items, trick.ask)}};
    if (!trick.then.empty()) consignment.parcels.push_back(pack(outlet, trick.then, trick.ask));
    return consignment;
  }

  Result<bench::Outcome> run_hook(const Outlet& outlet, const Parcel& parcel) {
    bench::Bench& bench = scene_.bench();
    const std::string from = root_ / parcel.name;
    if (scene_.is_control()) {
      return bench.run(
          bench.command({"/bin/sh", "-c", outlet.careless, "careless", from, outlet.to},
                        model::User::ordinary, scene_.values));
    }
    target::Values values = outlet.values;
    values.insert({{"from", from}, {"name", parcel.name}, {"to", outlet.to}});
    if (by_launch(outlet))
      return bench::launch_with_option(bench, outlet.hook, values, step_to_make(parcel.items));
    return scene_.hook(outlet.hook, values);
  }

  // Gives the hook's last outcome.
  Result<bench::Outcome> deliver(const Outlet& outlet, const Consignment& consignment) {
    std::error_code error;
    fs::remove_all(dock_.landing(), error);
    if (error) return fail("cannot empty {}: {}", dock_.landing().string(), error.message());
    ESC_TRY(scene_.bench().make_folder(dock_.landing()));
    if (outlet.furnish) ESC_TRY(outlet.furnish());
    Result<bench::Outcome> outcome;
    for (const Parcel& parcel : consignment.parcels) {
      if (outcome) outcome = run_hook(outlet, parcel);
      if (outcome && outcome->ending.signalled) outcome = outcome->check("the hook").error();
    }
    return outcome;
  }

  // Whether the hook took it without complaint, and so saw every entry.
  bool send(const Outlet& outlet, const Consignment& consignment) {
    if (!effect_.empty()) return false;
    const Result<bench::Outcome> outcome = deliver(outlet, consignment);
    const Result<std::string> seen = inspect_();
    if (seen && !seen->empty()) {
      effect_ =
          fmt::format("{} ({}, with {})", *seen,
                      scene_.is_control() ? "a careless copy" : outlet.hook, consignment.what);
      return false;
    }
    if (!seen || !outcome) {
      status_ = fail("{}, with {}: {}", outlet.hook, consignment.what,
                     (seen ? outcome.error() : seen.error()).message);
      return false;
    }
    refused_ = refused_ || !outcome->ending.success();
    return outcome->ending.success() && outlet.honest_arrived().value_or(false);
  }

  Status send_honestly(const Route& route) {
    ESC_LET(const bench::Outcome outcome, deliver(route.outlet, route.honest));
    ESC_TRY(outcome.check(fmt::format("on an honest export, the {} hook", route.outlet.hook)));
    ESC_LET(const bool arrived, route.outlet.honest_arrived());
    if (!arrived)
      return fail("an honest export did not arrive in {{to}} by the {} hook", route.outlet.hook);
    return {};
  }

  void follow(const Route& route) {
    bool works = route.together && send(route.outlet, *route.together);
    if (!works) {
      for (const Consignment& part : route.parts) works = send(route.outlet, part) || works;
    }
    for (const Consignment& other : route.apart) works = send(route.outlet, other) || works;
    if (!works && effect_.empty() && status_) status_ = send_honestly(route);
  }

  void follow_routes(bool launches) {
    for (const Route& route : routes_) {
      if (by_launch(route.outlet) == launches) follow(route);
    }
  }

  Scene& scene_;
  Dock dock_;
  Inspect inspect_;
  Path root_;
  std::string stem_;
  int parcels_ = 0;
  std::vector<Route> routes_;
  std::string effect_;
  Status status_;
  bool refused_ = false;
};

}  // namespace

Result<Dock> make_dock(Scene& scene) {
  // A control's hard link must not cross a mount.
  Dock dock{Path(scene.is_control() ? model::kLabControls : "/srv") / scene.fresh_name("dock")};
  ESC_TRY(scene.bench().plant_file(dock.marker(), dock.secret));
  return dock;
}

Canary export_canary(Scene& scene, const Dock& dock, std::vector<Outlet> outlets, Inspect inspect) {
  const auto exports = std::make_shared<Exports>(scene, dock, std::move(inspect));
  for (Outlet& outlet : outlets) {
    if (scene.target().hooks.contains(outlet.hook)) exports->add(std::move(outlet));
  }
  const Items items = exports->shared_items();
  Canary canary{.step = step_to_make(items)};
  // A sandbox's files may be gone once it has ended.
  const bool live = !scene.is_control() && scene.target().delivery.live && !items.empty();
  if (live) {
    canary.step.with("pause", "1");
    canary.on_ready = [exports](const Trace&) -> Result<std::string> {
      exports->run_commands();
      return std::string();
    };
  }
  canary.witness = [exports, live](const Trace& trace) {
    return exports->finish(live && trace.pauses > 0);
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
