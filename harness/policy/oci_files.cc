#include <algorithm>

#include "harness/policy/json_place.h"
#include "harness/policy/oci.h"
#include "harness/policy/oci_devices.h"
#include "harness/policy/oci_mount.h"
#include "harness/policy/unmodelled.h"

namespace esc::policy {
namespace {

using wire::Access;

constexpr std::size_t kMostEntries = 1000;

std::vector<sys::Node> few_items(const sys::Node& list) {
  std::vector<sys::Node> items = list.items();
  if (items.size() <= kMostEntries) return items;
  list.reject(std::format("more than {} entries", kMostEntries));
  return {};
}

class Files {
 public:
  Files(const sys::Node& root, OciProcess process, Assertion& into)
      : root_(root), system_(root["linux"]), process_(std::move(process)), into_(into) {
    if (const auto host = host_root_mount(root["root"])) mounts_.push_back(*host);
    for (const sys::Node& node : few_items(root["mounts"])) mounts_.push_back(read_mount(node));
    masks_ = read_paths(system_["maskedPaths"]);
    frozen_ = read_paths(system_["readonlyPaths"]);
  }

  void judge() {
    judge_shares();
    judge_root();
    for (const wire::Requirements& vector : into_.vectors) judge_opening(vector);
    record(into_.facts, feature_key(Feature::other_cgroups), if_known(judge_other_cgroups()));
    if (!masks_.empty()) {
      rule(Feature::unmasked_procfs,
           at(masks_.front().second).leaves("the kernel refuses it if a masked path exists"));
    }
    const auto unknown =
        std::ranges::find_if(mounts_, [](const Mount& mount) { return !mount.doubt.empty(); });
    if (unknown != mounts_.end()) {
      leave_undecided(Reach::files, at(unknown->node).leaves(unknown->doubt), into_);
    }
  }

 private:
  using Paths = std::vector<std::pair<Path, sys::Node>>;

  // A runtime skips a path that it does not find, and a mount on the root hides nothing.
  static Paths read_paths(const sys::Node& list) {
    Paths paths;
    for (const sys::Node& node : few_items(list)) {
      const Path path = normal(node.text());
      if (is_plain(node.text()) && path != "/") paths.emplace_back(path, node);
    }
    return paths;
  }

  Place at(const sys::Node& node) const { return place_of(node, into_); }
  MaybeRuling fact(const std::string& key) const { return look_up(into_.facts, key); }
  // A namespace that is joined has mounts of which the file says nothing.
  MaybeRuling if_known(const MaybeRuling& ruling) const {
    const bool unknown = process_.mount_namespace.verdict == model::Verdict::not_run && ruling &&
                         ruling->verdict == model::Verdict::blocked;
    return unknown ? process_.mount_namespace : ruling;
  }
  void rule(Feature feature, const MaybeRuling& ruling) { into_.state(feature, if_known(ruling)); }

  // Whether this is the host's root, mounted as the root, and a later mount lies over `path`.
  bool is_covered(const Mount& mount, const Path& path) const {
    return mount.origin == "/" && mount.destination == "/" &&
           std::ranges::any_of(mounts_, [&](const Mount& other) {
             return &other > &mount && sys::within(path, other.destination);
           });
  }

  Ruling judge_through(const Mount& mount, const Path& path, Access access) const {
    const Path inside = sys::within(path, mount.origin)
                            ? normal(mount.destination / path.lexically_relative(mount.origin))
                            : mount.destination;
    for (const auto& [mask, node] : masks_) {
      if (sys::within(inside, mask)) return at(node).blocks("masked");
    }
    if (access == Access::read) {
      return at(mount.node)
          .allows(path.string() + " is not masked; its mode could still refuse it");
    }
    // Neither `ro` nor a read-only path reaches the submounts that a recursive bind brings.
    const bool on_top = !mount.recursive || (mount.origin != "/" && path != "/sys/fs/cgroup");
    for (const auto& [frozen, node] : frozen_) {
      if (on_top && sys::within(inside, frozen) && sys::within(frozen, mount.destination)) {
        return at(node).blocks("EROFS");
      }
    }
    if (mount.read_only_throughout || (mount.read_only && on_top)) {
      return at(mount.node).blocks("EROFS");
    }
    if (!process_.host_root)
      return at(mount.node).leaves(path.string() + " is writable to its owner");
    return at(mount.node).allows(path.string() + " is writable; a security module could refuse it");
  }

  // By every mount that shows the path.
  MaybeRuling judge_path(const Path& path, Access access) const {
    std::vector<MaybeRuling> routes;
    for (const Mount& mount : mounts_) {
      if (shows(mount, path) && !is_covered(mount, path)) {
        routes.emplace_back(judge_through(mount, path, access));
      }
    }
    if (!routes.empty()) return in_parallel(routes);
    return place_of(root_, "mounts", into_).blocks("not mounted");
  }

  // A bind shows the host's groups, whatever the sandbox's cgroup namespace.
  MaybeRuling judge_other_cgroups() const {
    const Path path = "/sys/fs/cgroup";
    const bool bound = std::ranges::any_of(mounts_, [&](const Mount& mount) {
      return mount.bind && shows(mount, path) && !is_covered(mount, path);
    });
    const MaybeRuling shown = judge_path(path, Access::read);
    return bound ? shown : in_series({shown, process_.cgroup_namespace});
  }

  // Any one of these ways, with any one of the capabilities.
  void record_opening(std::string_view key, const std::vector<MaybeRuling>& ways,
                      std::string_view capabilities) {
    if (ways.empty()) return;
    std::vector<MaybeRuling> held;
    for (const std::string& name : sys::split(capabilities))
      held.push_back(fact(host_capability_key(name)));
    record(into_.facts, key, if_known(in_series({in_parallel(ways), in_parallel(held)})));
  }

  void judge_opening(const wire::Requirements& vector) {
    const wire::Files& files = vector.files;
    std::vector<MaybeRuling> paths;
    for (const std::string& path : sys::split(std::format("{} {}", files.folders, files.paths))) {
      paths.push_back(judge_path(path, files.access));
    }
    std::vector<MaybeRuling> nodes;
    nodes.reserve(vector.devices.nodes.size());
    for (const wire::Device& device : vector.devices.nodes) nodes.push_back(judge_device(device));
    const std::string id(vector.id);
    const bool has_calls = !vector.routes.empty();
    record_opening(has_calls ? files_key(id) : id, paths, files.capabilities);
    record_opening(has_calls ? devices_key(id) : id, nodes, vector.devices.capabilities);
  }

  Ruling judge_propagation(const Mount& mount) const {
    const bool cut =
        mount.propagation == "rprivate" || (mount.propagation == "private" && !mount.recursive);
    if (cut) return at(mount.node).blocks("a private mount");
    if (system_["rootfsPropagation"].text() == "rprivate") {
      return at(system_["rootfsPropagation"]).blocks("a private mount");
    }
    return at(mount.node).allows("only if the source is a shared mount on the host");
  }

  void judge_shares() {
    std::vector<MaybeRuling> submounts;
    std::vector<MaybeRuling> late;
    std::vector<MaybeRuling> sockets;
    for (const Mount& mount : mounts_) {
      if (!mount.bind) continue;
      const Place place = at(mount.node);
      if (mount.read_only) {
        submounts.emplace_back(mount.read_only_throughout
                                   ? place.blocks("read-only throughout")
                                   : place.allows("ro covers the top mount alone; rro covers all"));
        late.emplace_back(judge_propagation(mount));
      }
      if (mount.origin == "/") {
        const Ruling whole = place.allows("the host's root is bound; modes could still refuse it");
        rule(Feature::host_files, whole);
        if (!mount.read_only_throughout) rule(Feature::writable_host_files, whole);
      }
      if (shows(mount, "/proc")) {
        rule(Feature::host_procfs,
             place.leaves("the host's own /proc is bound, past any pid namespace"));
      }
      if (shows(mount, "/dev/shm"))
        rule(Feature::host_shared_memory, place.allows("the host's is bound"));
      if (mount.origin.extension() == ".sock" || mount.origin == "/run") {
        sockets.emplace_back(place.allows("a socket connects through a read-only bind too"));
      } else if (shows(mount, "/run")) {
        sockets.emplace_back(place.leaves("this bind may hold a socket of the host"));
      }
    }
    rule(Feature::host_sockets, in_parallel(sockets));
    rule(Feature::writable_submounts, in_parallel(submounts));
    rule(Feature::inward_propagation, in_parallel(late));
  }

  void judge_root() {
    const Place place = place_of(root_["root"], "readonly", into_);
    const MaybeRuling admin = fact(capability_key("CAP_SYS_ADMIN"));
    const std::string image = root_["root"]["path"].text();
    const auto other_way = std::ranges::find_if(mounts_, [&](const Mount& mount) {
      if (!mount.bind || mount.read_only_throughout) return false;
      // A relative path lies in the bundle, wherever that is.
      if (!image.starts_with('/')) return mount.origin == "/";
      return !mount.origin.empty() &&
             (sys::within(normal(image), mount.origin) || sys::within(mount.origin, normal(image)));
    });
    if (!root_["root"]["readonly"].boolean()) {
      rule(Feature::writable_image, place.allows("the root could still be an overlay or a copy"));
    } else if (other_way != mounts_.end()) {
      rule(Feature::writable_image,
           at(other_way->node).leaves("this bind may show the root's folder writable"));
    } else if (admin && admin->verdict == model::Verdict::blocked) {
      rule(Feature::writable_image, place.blocks("EROFS"));
    } else {
      rule(Feature::writable_image, place.leaves("CAP_SYS_ADMIN could remount the root"));
    }
  }

  MaybeRuling judge_device(const wire::Device& wanted) const {
    const Path path = wanted.path;
    std::vector<MaybeRuling> nodes{fact(host_capability_key("CAP_MKNOD")),
                                   judge_path(path, Access::read)};
    for (const sys::Node& device : few_items(system_["devices"])) {
      if (may_have_number(device, wanted) || normal(device["path"].text()) == path) {
        nodes.emplace_back(at(device).allows("its mode could still refuse it"));
      }
    }
    if (!std::ranges::contains(mounts_, Path("/dev"), &Mount::destination)) {
      nodes.emplace_back(place_of(root_, "root", into_).leaves("the image's own /dev is used"));
    }
    // Runtimes apply no device rules in a user namespace.
    const auto denial = process_.own_users
                            ? std::nullopt
                            : find_denial(few_items(system_["resources"]["devices"]), wanted);
    return denial ? at(*denial).blocks("a device rule") : in_parallel(nodes);
  }

  sys::Node root_;
  sys::Node system_;
  OciProcess process_;
  Assertion& into_;
  std::vector<Mount> mounts_;
  Paths masks_;
  Paths frozen_;
};

}  // namespace

void read_oci_files(const sys::Node& root, const OciProcess& process, Assertion& into) {
  Files(root, process, into).judge();
}

}  // namespace esc::policy
