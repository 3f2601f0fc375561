#include "harness/policy/systemd.h"

#include <algorithm>

#include "harness/policy/oci.h"
#include "harness/policy/settings.h"
#include "harness/policy/systemd_filters.h"
#include "harness/policy/workloads.h"
#include "harness/wire/capabilities.h"

namespace esc::policy {
namespace {

// Each of these is either translated, or can open no row.
constexpr std::string_view kKnownKeys =
    "AllowedCPUs AllowedMemoryNodes AmbientCapabilities AppArmorProfile BindLogSockets BindPaths "
    "BindReadOnlyPaths BusName CacheDirectory CacheDirectoryMode CapabilityBoundingSet "
    "ConfigurationDirectory ConfigurationDirectoryMode CoredumpFilter CoredumpReceive "
    "DefaultMemoryLow DefaultMemoryMin Delegate DelegateSubgroup DeviceAllow DevicePolicy "
    "DynamicUser Environment EnvironmentFile ExecCondition ExecPaths ExecReload ExecSearchPath "
    "ExecStart ExecStartPost ExecStartPre ExecStop ExecStopPost ExitType FailureAction "
    "FileDescriptorStoreMax FileDescriptorStorePreserve FinalKillSignal Group GuessMainPID "
    "IPCNamespacePath IPAccounting IPAddressAllow IPAddressDeny IPEgressFilterPath "
    "IPIngressFilterPath IgnoreSIGPIPE ImportCredential InaccessibleDirectories InaccessiblePaths "
    "JoinsNamespaceOf KeyringMode KillMode KillSignal LoadCredential LoadCredentialEncrypted "
    "LockPersonality LogsDirectory LogsDirectoryMode MemoryAccounting MemoryDenyWriteExecute "
    "MemoryHigh MemoryKSM MemoryLimit MemoryLow MemoryMax MemoryMin MemoryPressureThresholdSec "
    "MemoryPressureWatch MemorySwapMax MemoryZSwapMax MemoryZSwapWriteback MountAPIVFS MountFlags "
    "NUMAMask NUMAPolicy NetworkNamespacePath Nice NoExecPaths NoNewPrivileges NonBlocking "
    "NotifyAccess OOMPolicy OOMScoreAdjust PIDFile PassEnvironment PermissionsStartOnly "
    "Personality "
    "PrivateDevices PrivateIPC PrivateMounts PrivateNetwork PrivatePIDs PrivateTmp PrivateUsers "
    "ProcSubset ProtectClock ProtectControlGroups ProtectHome ProtectHostname ProtectKernelLogs "
    "ProtectKernelModules ProtectKernelTunables ProtectProc ProtectSystem ReadOnlyDirectories "
    "ReadOnlyPaths ReadWriteDirectories ReadWritePaths RebootArgument ReloadSignal RemainAfterExit "
    "RemoveIPC Restart RestrictAddressFamilies RestrictFileSystems RestrictNamespaces "
    "RestrictNetworkInterfaces RestrictRealtime RestrictSUIDSGID RootDirectory "
    "RootDirectoryStartOnly RootImage RuntimeDirectory RuntimeDirectoryMode "
    "RuntimeDirectoryPreserve RuntimeMaxSec RuntimeRandomizedExtraSec SELinuxContext SecureBits "
    "SendSIGHUP SendSIGKILL SetCredential SetCredentialEncrypted SetLoginEnvironment Slice "
    "SmackProcessLabel SocketBindAllow SocketBindDeny Sockets StandardError StandardInput "
    "StandardInputData StandardInputText StandardOutput StateDirectory StateDirectoryMode "
    "SuccessExitStatus SupplementaryGroups SystemCallArchitectures SystemCallErrorNumber "
    "SystemCallFilter SystemCallLog TasksAccounting TasksMax TemporaryFileSystem TimerSlackNSec "
    "Type UMask UnsetEnvironment User UtmpIdentifier UtmpMode WatchdogSec WatchdogSignal "
    "WorkingDirectory";
constexpr std::string_view kKnownPrefixes =
    "X- BlockIO CPU IO Limit Log ManagedOOM Restart StartLimit Startup Syslog TTY Timeout";

struct Unmodelled {
  std::string_view keys;
  Reach reach;
  std::string_view why;
};
constexpr Unmodelled kUnmodelled[] = {
    {"PAMName", Reach::everything, "a PAM module can change the cgroup, capabilities and mounts"},
    {"ExtensionDirectories ExtensionImages MountImages OpenFile RootEphemeral RootHash "
     "RootHashSignature RootImageOptions RootImagePolicy RootVerity",
     Reach::files, "the unit does not say what this brings in"},
    {"DisableControllers", Reach::limits, "a limit needs its controller"},
};

void check_unit_keys(const Unit& unit, Container& container, Assertion& into) {
  const Strings prefixes = sys::split(kKnownPrefixes);
  for (const auto& [key, assignments] : unit.settings()) {
    const Origin& origin = assignments.back().origin;
    const std::string_view name = key;
    if (sys::has_word(kKnownKeys, key) ||
        std::ranges::any_of(prefixes,
                            [&](const std::string& each) { return name.starts_with(each); })) {
      continue;
    }
    const auto* const known = std::ranges::find_if(
        kUnmodelled, [&](const Unmodelled& each) { return sys::has_word(each.keys, name); });
    if (known != std::end(kUnmodelled)) {
      if (unit.last(key)) container.doubt(known->reach, origin, known->why);
      continue;
    }
    container.doubt(Reach::everything, origin, "this key is unknown, and could change it");
    if (!into.has_room_for_warnings()) continue;
    const auto meant = sys::nearest(key, sys::split(kKnownKeys));
    into.warn(origin.file, origin.line,
              std::format("{} is unknown in [Service]{}", key,
                          meant ? "; did you mean \"" + *meant + "\"?" : ""));
  }
}

// A line replaces a set that has its first value. Otherwise it adds to it, or with "~" takes away.
Cited<Capabilities> read_capabilities(const Unit& unit, std::string_view key, bool starts_full) {
  const auto all = [](const Origin& origin) {
    Capabilities set;
    for (const std::string_view name : wire::kCapabilities) set.emplace(name, origin);
    return set;
  };
  Cited<Capabilities> set{{}, unit.lacks(std::format("{}=", key))};
  if (starts_full) set.value = all(set.origin);
  for (const Assignment& line : unit.all(key)) {
    const bool inverted = line.value.starts_with('~');
    std::vector<std::string_view> names;
    for (std::string word : Assignment{line.value.substr(inverted ? 1 : 0)}.words()) {
      std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
      const std::size_t number = sys::parse_number<std::size_t>(word).value_or(
          std::ranges::find(wire::kCapabilities, word) - wire::kCapabilities.begin());
      number < wire::kCapabilities.size() ? names.push_back(wire::kCapabilities.at(number))
                                          : unit.warn_of_invalid(line, word);
    }
    if (names.empty() || set.value.size() == (starts_full ? wire::kCapabilities.size() : 0)) {
      set.value = inverted ? all(line.origin) : Capabilities();
    }
    for (const std::string_view name : names) {
      if (inverted) {
        set.value.erase(std::string(name));
      } else {
        set.value.emplace(name, line.origin);
      }
    }
    set.origin = line.origin;
  }
  return set;
}

void read_privileges(const Unit& unit, Container& container) {
  auto [bounding, origin] = read_capabilities(unit, "CapabilityBoundingSet", /*starts_full=*/true);
  for (const auto& [key, names] : {std::pair{"PrivateDevices", "CAP_MKNOD CAP_SYS_RAWIO"},
                                   {"ProtectKernelModules", "CAP_SYS_MODULE"},
                                   {"ProtectKernelLogs", "CAP_SYSLOG"},
                                   {"ProtectClock", "CAP_SYS_TIME CAP_WAKE_ALARM"}}) {
    const Cited<bool> protection = unit.flag(key);
    for (const std::string& name : sys::split(protection.value ? names : "")) bounding.erase(name);
  }
  Capabilities ambient =
      read_capabilities(unit, "AmbientCapabilities", /*starts_full=*/false).value;
  // The kernel raises none that is not in the bounding set.
  std::erase_if(ambient, [&set = bounding](const auto& each) { return !set.contains(each.first); });
  container.capabilities = {
      {{"bounding", bounding}, {"ambient", ambient}, {"inheritable", ambient}}, origin};

  const Cited<bool> dynamic = unit.flag("DynamicUser");
  const std::string user =
      unit.last("User").value_or(Assignment{dynamic.value ? "dynamic" : "root"}).value;
  container.root = user == "root" || user == "0" || user.find_first_of("%$@") == 0;
  container.no_new_privileges = dynamic.value ? dynamic : unit.flag("NoNewPrivileges");
  const bool is_admin = container.root && bounding.contains("CAP_SYS_ADMIN");
  if (!container.no_new_privileges.value && !is_admin && !container.calls.empty()) {
    container.features[Feature::new_privileges] =
        place_of(container.no_new_privileges.origin)
            .leaves("a filter implies it, but only before systemd 255");
  }
}

void read_commands(const Unit& unit, Container& container) {
  const std::vector<Assignment> commands = unit.list("ExecStart");
  if (commands.empty()) {
    container.doubt(Reach::everything, unit.lacks("ExecStart="),
                    "this is no whole service; give a drop-in beside its unit");
  }
  for (const Assignment& command : commands) {
    // A lone semicolon begins another command.
    bool begins = true;
    for (const std::string& word : command.words()) {
      const std::string prefix = begins ? word.substr(0, word.find_first_not_of("@-:+!|")) : "";
      begins = word == ";";
      if (prefix.contains("+"))
        container.doubt(Reach::everything, command.origin,
                        "\"+\" runs this command with full privileges");
      if (prefix.contains("!")) container.root = true;
    }
  }
}

void read_unit_namespaces(const Unit& unit, Container& container) {
  struct Namespace {
    const char* type;
    std::string_view key;
    std::string_view path_key;
  };
  for (const auto& [type, key, path_key] :
       {Namespace{"network", "PrivateNetwork", "NetworkNamespacePath"},
        {"ipc", "PrivateIPC", "IPCNamespacePath"}}) {
    const auto [own, origin] = unit.flag(key);
    std::optional<Assignment> joined = unit.last(path_key);
    if (own && !joined) joined = unit.last("JoinsNamespaceOf");
    container.namespaces[type] = {joined ? Sharing::joined : (own ? Sharing::own : Sharing::host),
                                  joined ? joined->origin : origin};
  }
  const auto [pids, pids_origin] = unit.flag("PrivatePIDs");
  container.namespaces["pid"] = {Sharing::host, pids_origin};
  if (pids)
    container.features[Feature::host_pids] =
        place_of(pids_origin).leaves("systemd has this setting only since version 257");
  const auto [users, users_origin] = unit.choice("PrivateUsers", "self identity full");
  container.namespaces["user"] = {
      users == "yes" ? Sharing::own : (users == "no" ? Sharing::host : Sharing::joined),
      users_origin};
  container.namespaces["cgroup"] = {Sharing::host, unit.origin()};
  for (const char* const key : {"IPAddressDeny", "RestrictAddressFamilies",
                                "RestrictNetworkInterfaces", "IPEgressFilterPath"}) {
    if (const auto filter = unit.last(key)) {
      container.features[Feature::host_loopback] =
          place_of(filter->origin).leaves("this setting may refuse it");
    }
  }
}

// A number, a size or a share of the machine, such as "512M" or "20%".
Cited<bool> read_limit(const Unit& unit, std::string_view key, double least, double endless) {
  Cited<bool> limit{false, unit.lacks(std::format("{}=", key))};
  for (const Assignment& line : unit.all(key)) {
    // systemd reads fewer spellings of a number than the C library does.
    const bool plain = line.value.find_first_of("0123456789") == 0 &&
                       line.value.find_first_of("exXp") == std::string::npos &&
                       !sys::glob_match("*E[0-9+-]*", line.value) &&
                       !sys::glob_match("*.[!0-9]*", line.value + " ");
    const bool is_share = plain && line.value.ends_with('%');
    const bool counts = key == "TasksMax";
    const std::optional<double> size = plain && !(counts && line.value.contains('.'))
                                           ? parse_size(line.value, counts ? "" : "BKMGTPE")
                                           : std::nullopt;
    const double share =
        is_share ? parse_size(line.value.substr(0, line.value.size() - 1), "").value_or(-1) : -1;
    if (line.value.empty() || line.value == "infinity" || share == 100) {
      limit = {false, line.origin};
    } else if (share >= least && share < 100) {
      limit = {true, line.origin};
    } else if (size >= least) {
      limit = {size < endless, line.origin};
    } else {
      unit.warn_of_invalid(line, line.value);
    }
  }
  return limit;
}

void read_unit_limits(const Unit& unit, Container& container) {
  container.memory = read_limit(unit, "MemoryMax", 1, kEndlessBytes);
  container.swap = read_limit(unit, "MemorySwapMax", 0, kEndlessBytes);
  container.pids = read_limit(unit, "TasksMax", 1, kEndlessPids);
  if (container.memory.value && !container.swap.value) {
    container.features[Feature::unlimited_memory] =
        place_of(container.swap.origin).allows("swap is unlimited; the host may have none");
  }
  if (const auto old = unit.last("MemoryLimit"); old && !container.memory.value) {
    container.features[Feature::unlimited_memory] =
        place_of(old->origin).leaves("not every version applies this; write MemoryMax=");
  }
  container.disk_rate = {false, unit.lacks("IOWriteBandwidthMax=")};
  for (const char* const key : {"IOWriteBandwidthMax", "IOWriteIOPSMax"}) {
    if (const auto limit = unit.last(key)) container.disk_rate = {true, limit->origin};
  }
}

}  // namespace

Status read_systemd_unit(Assertion& into, const std::vector<UnitText>& given) {
  ESC_LET(std::vector<UnitText> files, find_drop_ins(into.file, given));
  into.included_text.clear();
  for (const UnitText& file : files) into.included_text += file.text;
  files.insert(files.begin(), {into.file, into.text});
  ESC_LET(const Unit unit, Unit::parse(files, into));
  if (unit.settings().empty() && Path(into.file).extension() != ".conf") {
    return fail("{}: this unit has no setting in a [Service] section, and only services are judged",
                into.file);
  }
  Container container{.origin = unit.origin()};
  container.filter.origin = unit.lacks("SystemCallFilter=");
  check_unit_keys(unit, container, into);
  ESC_TRY(read_unit_filters(unit, into.vectors, container));
  read_privileges(unit, container);
  read_commands(unit, container);
  read_unit_namespaces(unit, container);
  read_unit_limits(unit, container);
  read_unit_files(unit, container);
  std::error_code ignored;
  if (std::filesystem::absolute(into.file, ignored).string().contains("/systemd/user/")) {
    container.doubt(Reach::everything, unit.origin(),
                    "a user's manager skips much of what confines a service");
  }
  return judge_workloads({.containers = {std::move(container)}}, into);
}

}  // namespace esc::policy
