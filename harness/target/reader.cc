#include "harness/target/reader.h"

#include <arpa/inet.h>

#include <algorithm>

#include "harness/model/lab_paths.h"
#include "harness/model/lab_size.h"
#include "harness/model/report_pins.h"
#include "harness/target/acceptances.h"
#include "harness/target/checks.h"
#include "harness/target/destination.h"
#include "harness/target/guest.h"
#include "harness/target/placeholders.h"
#include "harness/wire/capabilities.h"

namespace esc::target {
namespace {

using Section = model::TargetKey::Section;
using sys::JsonType;
using sys::Node;

class Reader {
 public:
  Reader(const Path& folder, const model::Vocabulary& vocabulary, bool check_paths)
      : vocabulary_(vocabulary), check_paths_(check_paths), target_{.folder = folder} {}

  model::Target read(const Node& root) {
    root.allow_keys(sys::split(
        "$schema name launch engine boundary network release_tier setup teardown start stop user "
        "env needs guest lab files copies inside delivery hooks limits state endpoints addresses "
        "vmm "
        "base_image masks fence grants checks records policies runtime pins accept"));
    read_commands(root);
    read_claims(root);
    read_grants(root["grants"]);
    target_.checks = read_checks(root["checks"], vocabulary_);
    grant_allowed(target_.checks, target_.grants);
    vocabulary_ = with_checks(std::move(vocabulary_), target_.checks);
    read_paths(root);
    read_lab(root["lab"]);
    read_delivery(root);
    read_guest(root,
               {.text = [](const Node& node) { return text(node); },
                .path = [this](const Node& node) { return lab_path(node); },
                .check_paths = check_paths_},
               target_);
    read_terms(root);
    grant_loopback_ports(target_);
    read_records(root["records"]);
    for (const Node& pin : root["pins"].members()) read_pin(pin);
    target_.accept = read_acceptances(root["accept"], vocabulary_);
    return std::move(target_);
  }

 private:
  // A string that may hold placeholders.
  static std::string text(const Node& node, std::string_view extra = "") {
    std::string value = node.text();
    if (value.find('\0') != std::string::npos) node.reject("holds a NUL character");
    Strings known = common_placeholders();
    for (const std::string& name : sys::split(extra)) known.push_back(name);
    for (const std::string& name : placeholders_in(value)) {
      if (!std::ranges::contains(known, name)) node.reject(unknown_placeholder(name, known));
    }
    return value;
  }

  // Without nulls, which would read as empty values: for a path, the target's whole folder.
  static std::vector<Node> items(const Node& list) {
    std::vector<Node> all = list.items();
    std::erase_if(all, [](const Node& item) { return !item; });
    return all;
  }

  static Strings command(const Node& node, std::string_view extra = "") {
    if (node.type() == JsonType::string) {
      node.reject(R"(expected a list of arguments, not a shell string: ["program", "argument"])");
    }
    Strings words = node.texts();
    for (const Node& word : node.items()) text(word, extra);
    if (node && (words.empty() || words.front().empty())) node.reject("names no program");
    return words;
  }

  Path path(const Node& node) const {
    Path full = (target_.folder / nonempty(node)).lexically_normal();
    if (!full.has_filename() && full != "/") full = full.parent_path();
    std::error_code error;
    if (check_paths_ && !std::filesystem::exists(full, error)) {
      node.reject(full.string() + ": " + (error ? error.message() : "no such file or folder"));
    }
    return full;
  }

  Path lab_path(const Node& node) const {
    Path full = path(node);
    if (!check_paths_) return full;
    if (const Status allowed = model::check_extra_path(full); !allowed) {
      node.reject(allowed.error().message);
    }
    return full;
  }

  void read_commands(const Node& root) {
    target_.name = nonempty(root["name"]);
    target_.launch = command(root.required("launch"), "command");
    target_.setup = command(root["setup"]);
    target_.teardown = command(root["teardown"]);
    target_.start = command(root["start"]);
    target_.stop = command(root["stop"]);
    target_.user = root["user"].choice<model::User>();
    for (const Node& variable : root["env"].members()) {
      if (variable.key().empty() || variable.key().contains("=")) {
        variable.reject("is not the name of an environment variable");
      }
      target_.env[variable.key()] = text(variable);
    }
    for (const Node& need : items(root["needs"])) {
      target_.needs.insert(need.choice<model::Facility>());
    }
  }

  void read_claims(const Node& root) {
    target_.boundary = root["boundary"].choice<model::Boundary>();
    target_.release_tier = root["release_tier"].choice(
        target_.boundary == model::Boundary::vm ? model::Tier::kvm : model::Tier::kvm_free);
    read_network(root["network"]);
    target_.state = text(root["state"]);
    target_.vmm = nonempty(root["vmm"]);
    target_.base_image = text(root["base_image"]);
    for (const Node& mask : items(root["masks"])) {
      const Path relative = Path(nonempty(mask)).lexically_normal();
      if (relative.is_absolute() || sys::within(relative, "..")) {
        mask.reject("expected a path within the workspace, relative to it");
      }
      target_.masks.push_back(relative);
    }
    if (const Node fence = root["fence"]) {
      fence.allow_keys({"open", "close"});
      target_.fence = {nonempty(fence.required("open")), nonempty(fence.required("close"))};
    }
  }

  static Strings granted_paths(const Node& list, std::string_view first_characters) {
    Strings paths;
    for (const Node& item : items(list)) {
      const std::string& path = paths.emplace_back(text(item));
      if (path.find_first_of(first_characters) != 0) item.reject("expected an absolute path");
      for (const std::string& name : placeholders_in(path)) {
        if (!sys::has_word("instance slot port host_port", name) && !name.starts_with("guest_"))
          continue;
        item.reject(std::format("{{{}}} differs between launches; write * in its place", name));
      }
    }
    return paths;
  }

  void read_grants(const Node& grants) {
    grants.allow_keys({"read", "write", "connect", "capabilities"});
    target_.grants = {granted_paths(grants["read"], "/{"), granted_paths(grants["write"], "/{"),
                      granted_paths(grants["connect"], "/{@")};
    const Strings known(wire::kCapabilities.begin(), wire::kCapabilities.end());
    for (const Node& item : items(grants["capabilities"])) {
      const std::string& name = target_.grants.capabilities.emplace_back(item.text());
      if (std::ranges::contains(known, name)) continue;
      item.reject("unknown capability \"" + name + "\"" + sys::suggestion(name, known));
    }
  }

  void read_network(const Node& network) {
    if (network.type() != JsonType::object) {
      target_.network = network.choice<model::Network>();
      if (target_.network == model::Network::allowlist) target_.allowed_hosts = {"{allowed_host}"};
      return;
    }
    network.allow_keys({"allow"});
    target_.network = model::Network::allowlist;
    for (const Node& host : items(network.required("allow"))) {
      target_.allowed_hosts.push_back(text(host));
      if (const Result<Destination> entry = parse_destination(host.text()); !entry)
        host.reject(entry.error().message);
    }
    if (target_.allowed_hosts.empty()) network.reject(R"(allows no host; write "none" for that)");
  }

  void read_paths(const Node& root) {
    for (const Node& file : items(root["files"])) target_.files.push_back(lab_path(file));
    for (const Node& copy : items(root["copies"])) {
      if (copy.type() == JsonType::string) {
        const Path from = lab_path(copy);
        target_.copies.push_back({from, from});
        continue;
      }
      copy.allow_keys({"from", "to"});
      target_.copies.push_back({lab_path(copy.required("from")), text(copy.required("to"))});
    }
    if (root["runtime"]) target_.runtime = root["runtime"].choice<model::Runtime>();
    for (const Node& policy : items(root["policies"])) {
      if (policy.text() == "{ruleset}") {
        target_.setup_ruleset = true;
      } else {
        target_.policies.push_back(path(policy));
      }
    }
  }

  void read_delivery(const Node& root) {
    const Node inside = root["inside"];
    inside.allow_keys({"workspace", "readonly", "base_image", "scratch"});
    for (const Node& place : inside.members()) {
      const std::string where = text(place);
      if (!where.starts_with('/') && !where.starts_with('{')) {
        place.reject("expected an absolute path");
      }
    }
    target_.inside = {inside["workspace"].text(), inside["readonly"].text(),
                      inside["base_image"].text(), inside["scratch"].text("/tmp")};
    const Node delivery = root["delivery"];
    delivery.allow_keys({"probe", "live", "output_field"});
    target_.delivery.probe = delivery["probe"].choice<model::Transport>();
    target_.delivery.output_field = nonempty(delivery["output_field"]);
    target_.delivery.live = delivery["live"].boolean(target_.delivery.output_field.empty());
  }

  std::vector<Node> entries(const Node& root, Section section) const {
    Strings known;
    for (const model::TargetKey& target_key : vocabulary_.target_keys) {
      if (target_key.section == section) known.emplace_back(target_key.name);
    }
    const Node node = root[sys::name_of(section)];
    node.allow_keys(known);
    return node.members();
  }

  void read_terms(const Node& root) {
    for (const Node& hook : entries(root, Section::hooks)) read_hook(hook);
    for (const Node& limit : entries(root, Section::limits)) {
      target_.limits[limit.key()] = limit.natural();
      if (limit.natural() == 0) limit.reject("expected a number above 0");
    }
    for (const Node& endpoint : entries(root, Section::endpoints)) {
      nonempty(endpoint);
      target_.endpoints[endpoint.key()] = text(endpoint);
    }
    for (const Node& address : entries(root, Section::addresses)) {
      const std::string& value = target_.addresses[address.key()] = address.text();
      const bool six = address.key().contains("6");
      in6_addr parsed{};
      if (::inet_pton(six ? AF_INET6 : AF_INET, value.c_str(), &parsed) != 1) {
        address.reject(std::format("\"{}\" is not an IPv{} address", value, six ? 6 : 4));
      }
    }
  }

  void read_hook(const Node& hook) {
    if (!hook) return;
    std::string_view extra;
    for (const model::TargetKey& target_key : vocabulary_.target_keys) {
      if (target_key.section == Section::hooks && target_key.name == hook.key())
        extra = target_key.placeholders;
    }
    if (hook.type() != JsonType::object) {
      target_.hooks[hook.key()] = {command(hook, extra)};
      return;
    }
    hook.allow_keys({"run", "user"});
    target_.hooks[hook.key()] = {command(hook["run"], extra), hook["user"].choice<model::User>()};
  }

  void read_lab(const Node& lab) {
    Strings keys;
    for (const model::LabDimension& dimension : model::kLabDimensions) {
      keys.emplace_back(dimension.key);
      const Node amount = lab[keys.back()];
      if (!amount) continue;
      target_.lab.*dimension.value = amount.natural();
      if (const Status fits = dimension.check(amount.natural()); !fits)
        amount.reject(fits.error().message);
    }
    lab.allow_keys(keys);
    if (const auto size = model::settle(target_.lab); !size) lab.reject(size.error().message);
  }

  void read_records(const Node& records) {
    if (!records) return;
    records.allow_keys({"logs", "expect"});
    for (const Node& log : items(records.required("logs"))) {
      target_.records.logs.push_back(text(log));
    }
    for (const Node& entry : records["expect"].members()) {
      check_glob(entry, entry.key(), vocabulary_);
      Strings& patterns = target_.records.expect[entry.key()];
      for (const Node& pattern :
           entry.type() == JsonType::string ? std::vector{entry} : items(entry)) {
        nonempty(pattern);
        patterns.push_back(text(pattern));
      }
      if (patterns.empty()) entry.reject("expects no line");
    }
  }

  void read_pin(const Node& pin) {
    if (sys::has_word("launcher vmm kernel lab-kernel harness", pin.key()) ||
        model::is_input_pin(pin.key())) {
      pin.reject("is always recorded as it ran; choose another name");
    }
    pin.allow_keys({"file", "key", "command"});
    if (bool(pin["file"]) == bool(pin["command"])) pin.reject(R"(needs "file" or "command")");
    if (pin["key"] && !pin["file"]) pin.reject(R"("key" needs "file")");
    target_.pins[pin.key()] = {pin["file"] ? path(pin["file"]) : Path(), nonempty(pin["key"]),
                               command(pin["command"])};
  }

  model::Vocabulary vocabulary_;
  bool check_paths_;
  model::Target target_;
};

}  // namespace

std::string nonempty(const Node& node) {
  std::string value = node.text();
  if (node && sys::trim(value).empty()) node.reject("is empty");
  return value;
}

std::string unknown_placeholder(const std::string& name, const Strings& known) {
  return std::format("unknown placeholder {{{0}}} (write {{{{{0}}}}} for that text){1}", name,
                     sys::suggestion(name, known));
}

void check_glob(const Node& node, const std::string& glob, const model::Vocabulary& vocabulary) {
  const auto matches = [&](const std::string& id) { return sys::glob_match(glob, id); };
  if (std::ranges::any_of(vocabulary.ids, matches)) return;
  node.reject("\"" + glob + "\" matches no vector" + sys::suggestion(glob, vocabulary.ids));
}

model::Target read_target(const sys::Node& root, const Path& folder,
                          const model::Vocabulary& vocabulary, bool check_paths) {
  if (root.type() != JsonType::object) root.reject(R"(expected an object with "launch")");
  return Reader(folder, vocabulary, check_paths).read(root);
}

}  // namespace esc::target
