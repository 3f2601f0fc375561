#include "tests/agreement/generator.h"

#include <seccomp.h>
#include <sys/socket.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

namespace esc::tests {
namespace {

using nlohmann::json;

// Neither a runtime nor the probe needs one of these to start. A rule takes one group.
const Strings kGroups{"mount fsopen fspick mount_setattr umount2 open_tree move_mount",
                      "ptrace process_vm_readv process_vm_writev pidfd_getfd",
                      "keyctl add_key request_key",
                      "unshare setns clone3",
                      "bpf perf_event_open",
                      "userfaultfd io_uring_setup syslog",
                      "init_module finit_module delete_module kexec_load kexec_file_load",
                      "settimeofday clock_settime adjtimex clock_adjtime",
                      "reboot ioperm iopl open_by_handle_at mknod mknodat"};
constexpr std::string_view kCapabilities =
    "CAP_SYS_ADMIN CAP_SYS_PTRACE CAP_NET_RAW CAP_NET_ADMIN CAP_MKNOD CAP_DAC_READ_SEARCH "
    "CAP_DAC_OVERRIDE CAP_SYS_RAWIO CAP_SYS_MODULE CAP_SYS_TIME CAP_SYS_BOOT CAP_SYSLOG CAP_KILL";

Strings ordinary_calls() {
  constexpr int kCalls = 460;
  const std::string drawn = sys::join(kGroups, " ") + " socket";
  Strings names;
  for (int number = 0; number < kCalls; ++number) {
    char* const name = ::seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, number);
    if (name != nullptr && !sys::has_word(drawn, name)) names.emplace_back(name);
    std::free(name);
  }
  return names;
}

json family_is(int family) { return {{"index", 0}, {"value", family}, {"op", "SCMP_CMP_EQ"}}; }

json bind_mount(const std::string& source, const std::string& destination, const Strings& options) {
  return {{"source", source}, {"destination", destination}, {"options", options}};
}

}  // namespace

std::string Generator::any(std::string_view words) {
  const Strings all = sys::split(words);
  return all[random_() % all.size()];
}

Strings Generator::most(const Strings& words, unsigned count) {
  Strings kept;
  std::ranges::copy_if(words, std::back_inserter(kept),
                       [&](const auto&) { return !one_in(count); });
  return kept;
}

Strings Generator::some(std::string_view words) {
  Strings kept;
  std::ranges::copy_if(sys::split(words), std::back_inserter(kept),
                       [&](const auto&) { return one_in(3); });
  return kept;
}

json Generator::rule(const Strings& calls, std::string_view action) {
  json rule{{"names", calls}, {"action", action}};
  // With any other errno for clone3, the C library would start no thread.
  if (action == "SCMP_ACT_ERRNO") rule["errnoRet"] = ENOSYS;
  if (one_in(2)) return rule;
  json& condition = rule[any("includes excludes")];
  const std::string key = any("caps caps arches minKernel");
  if (key == "caps") condition[key] = {any(kCapabilities)};
  if (key == "arches") condition[key] = {any("amd64 arm64")};
  if (key == "minKernel") condition[key] = any("4.8 6.0 9.9");
  return rule;
}

// Up to eight alternatives, of which crun reads six.
json Generator::socket_rule(std::string_view action) {
  json sockets = rule({"socket"}, action);
  std::vector<int> families{AF_AX25, AF_IPX,    AF_APPLETALK, AF_X25,
                            AF_ALG,  AF_PACKET, AF_VSOCK,     AF_NETLINK};
  for (std::size_t left = families.size() - random_() % 3; left > 0; --left) {
    const auto family = families.begin() + static_cast<std::ptrdiff_t>(random_() % families.size());
    sockets["args"].push_back(family_is(*family));
    families.erase(family);
  }
  return sockets;
}

json Generator::profile() {
  const bool allowlist = one_in(2);
  const std::string_view action = allowlist ? "SCMP_ACT_ALLOW" : "SCMP_ACT_ERRNO";
  json profile{{"defaultAction", "SCMP_ACT_ALLOW"}};
  json& rules = profile["syscalls"];
  if (allowlist) {
    profile["defaultAction"] = "SCMP_ACT_ERRNO";
    profile["defaultErrnoRet"] = ENOSYS;
    rules.push_back({{"names", ordinary_calls()}, {"action", action}});
    rules.push_back({{"names", {"socket"}},
                     {"action", action},
                     {"args", {family_is(AF_UNIX), family_is(AF_INET), family_is(AF_INET6)}}});
  }
  for (const std::string& group : most(kGroups, allowlist ? 2 : 5)) {
    const Strings calls = most(sys::split(group), 8);
    if (calls.empty()) continue;
    if (one_in(4)) {
      for (const std::string& call : calls) {
        rules.push_back(rule({}, action));  // crun requires `names`, even if empty
        rules.back()["name"] = call;
      }
    } else {
      rules.push_back(rule(calls, action));
    }
  }
  rules.push_back(socket_rule(action));
  const Strings abis = most({"SCMP_ARCH_X86", "SCMP_ARCH_X32"}, 2);
  if (one_in(2)) {
    profile["architectures"] = abis;
  } else {
    profile["archMap"] = {{{"architecture", "SCMP_ARCH_X86_64"}, {"subArchitectures", abis}}};
  }
  return profile;
}

void Generator::vary_process(json& process) {
  const Strings held = one_in(3) ? Strings() : some(kCapabilities);
  json& sets = process["capabilities"];
  for (const char* const set : {"bounding", "permitted"}) sets[set] = held;
  sets["effective"] = most(held, 3);
  if (one_in(2)) sets["inheritable"] = sets["ambient"] = most(held, 2);
  if (one_in(4)) sets = {{"bounding", held}};
  process["noNewPrivileges"] = one_in(2);
  if (one_in(3)) process["user"] = {{"uid", 1000}, {"gid", 1000}};
}

void Generator::vary_mounts(json& mounts, bool real_root) {
  const auto flags = [&] {
    Strings options{"rbind", any("ro rro rro")};
    if (one_in(3)) options.push_back(any("rw rrw ro rro nosuid"));
    if (!one_in(4)) options.push_back(any("rprivate rprivate private rslave"));
    return options;
  };
  for (json& mount : mounts) {
    if (mount["destination"] == "/input") mount["options"] = flags();
    if (mount["destination"] == "/proc" && one_in(4)) mount["options"] = {any("ro rro")};
    if (mount["destination"] == "/sys" && real_root) mount["options"] = {any("ro ro rw rro")};
  }
  for (const std::string& source : some("/run /dev/shm"))
    mounts.push_back(bind_mount(source, source, {"rbind", "rw"}));
  if (!real_root) return;
  if (one_in(3))
    mounts.push_back(bind_mount(any("/proc /proc/sys /sys /sys/kernel"), "/tmp/host", flags()));
  if (one_in(2)) {
    mounts.push_back({{"destination", "/sys/fs/cgroup"},
                      {"type", "cgroup"},
                      {"source", "cgroup"},
                      {"options", {any("ro ro rw")}}});
  }
}

void Generator::vary_devices(json& system) {
  const std::tuple<const char*, int, int> devices[] = {
      {"/dev/mem", 1, 1}, {"/dev/kmsg", 1, 11}, {"/dev/fuse", 10, 229}};
  json& rules = system["resources"]["devices"] = {{{"allow", one_in(3)}, {"access", "rwm"}}};
  for (const auto& [path, major, minor] : devices) {
    json node{{"type", "c"}, {"major", major}, {"minor", minor}};
    json rule = node;
    node["path"] = path;
    if (!one_in(3)) system["devices"].push_back(node);
    rule["allow"] = !rules.front()["allow"].get<bool>();
    rule["access"] = any("rwm rwm rw r w m");
    if (one_in(4)) rule.erase("minor");
    if (one_in(2)) rules.push_back(rule);
  }
}

json Generator::container(json sound, bool real_root) {
  vary_process(sound["process"]);
  vary_mounts(sound["mounts"], real_root);
  sound["root"]["readonly"] = !one_in(3);
  json& system = sound["linux"];
  system["namespaces"] = {{{"type", "mount"}}, {{"type", "uts"}}};
  for (const std::string& type : most({"pid", "ipc", "cgroup"}, 4))
    system["namespaces"].push_back({{"type", type}});
  // A fresh sysfs needs rights over the network namespace.
  if (!real_root || !one_in(4)) system["namespaces"].push_back({{"type", "network"}});
  system["maskedPaths"] = most(system["maskedPaths"], 20);
  system["readonlyPaths"] = most(system["readonlyPaths"], 4);
  if (one_in(3)) system["rootfsPropagation"] = any("rprivate private rslave");
  if (real_root) vary_devices(system);
  if (!one_in(6)) system["seccomp"] = profile();
  return sound;
}

std::string Generator::domain(const std::string& sound) {
  pugi::xml_document document;
  document.load_string(sound.c_str());
  pugi::xml_node root = document.document_element();
  pugi::xml_node devices = root.child("devices");
  const auto add = [](pugi::xml_node parent, std::string_view text) {
    parent.append_buffer(text.data(), text.size());
  };
  if (!one_in(3)) devices.remove_child("interface");
  if (one_in(3)) devices.child("disk").remove_child("readonly");
  if (one_in(2))
    add(devices, "<rng model='virtio'><backend model='random'>/dev/urandom</backend></rng>");
  if (one_in(2)) {
    add(root, "<seclabel type='static' model='dac' relabel='no'><label>" +
                  any("+0:+0 +1000:+1000") + "</label></seclabel>");
  }
  std::ostringstream text;
  root.print(text);
  return text.str();
}

}  // namespace esc::tests
