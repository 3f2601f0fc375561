#include "harness/policy/kernel_config.h"

#include <algorithm>
#include <unordered_map>

#include "harness/policy/sysctl.h"
#include "harness/policy/unmodelled.h"

namespace esc::policy {
namespace {

constexpr std::string_view kPrefix = "CONFIG_";

struct Setting {
  bool on = false;
  std::size_t line = 0;
};
// By name without the prefix. A later line replaces an earlier one, as in Kconfig.
using Symbols = std::unordered_map<std::string_view, Setting>;

// These decide no row, yet a kernel that is shared with a sandbox should have them.
constexpr std::string_view kProtections =
    "SECCOMP SECCOMP_FILTER CPU_MITIGATIONS PAGE_TABLE_ISOLATION RETPOLINE";

constexpr std::string_view kArchitectures =
    "ALPHA ARC ARM ARM64 CSKY HEXAGON IA64 LOONGARCH M68K MICROBLAZE MIPS NIOS2 OPENRISC PARISC "
    "PPC RISCV S390 SPARC SUPERH X86_32 X86_64 XTENSA";

// Kconfig writes this into every .config. It has no prompt, so no fragment or defconfig sets it.
constexpr std::string_view kMarkOfKconfig = "INIT_ENV_ARG_LIMIT";

bool is_symbol_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

Status read_line(std::string_view line, std::size_t number, Symbols& settings, Assertion& into) {
  constexpr std::string_view kUnset = " is not set";
  if (line.starts_with('#')) {
    const std::size_t start = line.find(kPrefix);
    if (start == line.npos) return {};
    const std::string_view rest = line.substr(start + kPrefix.size());
    const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_symbol_letter));
    if (line == std::format("# {}{}{}", kPrefix, name, kUnset)) {
      settings[name] = {false, number};
    } else if (rest.contains("not") && rest.ends_with("set")) {
      into.warn(number, std::format("Kconfig takes this for a comment; write \"# {}{}{}\"", kPrefix,
                                    name, kUnset));
    }
    return {};
  }
  const std::size_t equals = std::min(line.find('='), line.size());
  const std::string_view name = line.substr(0, equals);
  const std::string_view value = line.substr(std::min(equals + 1, line.size()));
  const bool open_quote = value.starts_with('"') && value.find('"', 1) == value.npos;
  if (!name.starts_with(kPrefix) || !std::ranges::all_of(name, is_symbol_letter) || value.empty() ||
      open_quote) {
    return fail("{}:{}: expected CONFIG_NAME=VALUE or a comment", into.file, number);
  }
  settings[name.substr(kPrefix.size())] = {value.front() != 'n', number};
  return {};
}

Result<Symbols> read_settings(Assertion& into) {
  Symbols settings;
  std::string_view rest = into.text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::size_t end = std::min(rest.find('\n'), rest.size());
    const std::string_view line = sys::trim(rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
    if (!line.empty()) ESC_TRY(read_line(line, number, settings, into));
  }
  return settings;
}

class Config {
 public:
  Config(const Symbols& settings, const Assertion& file) : settings_(settings), file_(file) {}

  // Nothing if the file does not have the symbol, under this name or another that it has had.
  MaybeRuling about(const std::string& symbol) const {
    const std::string older = symbol == "X86_X32_ABI" ? "X86_X32" : symbol;
    for (const std::string& name : {symbol, older, "MITIGATION_" + symbol}) {
      const auto found = settings_.find(name);
      if (found == settings_.end()) continue;
      const auto [on, line] = found->second;
      const Place place =
          file_.at(line, std::format("{}{}{}", kPrefix, name, on ? "" : " is not set"));
      if (!on) return place.blocks("not in the kernel");
      return place.allows("the kernel has it; a filter, a sysctl or file rights could refuse it");
    }
    return std::nullopt;
  }

  MaybeRuling about(const wire::Symbols& facility) const {
    std::vector<MaybeRuling> parts;
    for (const std::string& symbol : sys::split(facility.any)) parts.push_back(about(symbol));
    MaybeRuling ruling = in_parallel(parts);
    if (ruling && ruling->verdict != model::Verdict::not_run) return ruling;
    for (const std::string& menu : sys::split(facility.menus)) {
      if (is_off(menu)) return about(menu);
    }
    return std::nullopt;
  }

  bool is_off(const std::string& symbol) const {
    const MaybeRuling ruling = about(symbol);
    return ruling && ruling->verdict == model::Verdict::blocked;
  }

 private:
  const Symbols& settings_;
  const Assertion& file_;
};

}  // namespace

Status read_kernel_config(Assertion& into) {
  ESC_LET(const Symbols settings, read_settings(into));
  const Config config(settings, into);
  for (const wire::Requirements& vector : into.vectors) {
    record(into.facts, vector.id, config.about(vector.symbols));
    if (!vector.symbols.one_for_each_route) continue;
    // A filter may refuse the one call that the kernel has.
    const Strings symbols = sys::split(vector.symbols.any);
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      record(into.facts, call_key(vector.routes.at(i)), config.about(symbols[i]));
    }
  }
  if (const auto found = settings.find("VMGENID"); found != settings.end()) {
    const Place place = into.at(found->second.line, "CONFIG_VMGENID");
    into.state(Feature::unseeded_resume,
               found->second.on
                   ? place.leaves("the guest reseeds only if its VMM announces a resume")
                   : place.allows("a guest agent could still reseed after a resume"),
               &Assertion::guest_facts);
  }
  record_sysctl_support([&](const std::string& symbol) { return config.about(symbol); }, into);
  const wire::Arch arch = into.vectors.arch;
  for (const std::string& symbol : sys::split(kArchitectures)) {
    const auto found = settings.find(symbol);
    if (found == settings.end() || !found->second.on || symbol == facts(arch).kernel_symbol)
      continue;
    const std::string why =
        std::format("this kernel is not for {}; see --arch", sys::name_of(arch));
    into.warn(found->second.line, why);
    leave_undecided(Reach::everything,
                    into.at(found->second.line, std::string(kPrefix) + symbol).leaves(why), into);
  }
  if (!settings.contains(kMarkOfKconfig)) {
    leave_undecided(Reach::everything,
                    into.at(1, std::format("a fragment: it has no {}{}", kPrefix, kMarkOfKconfig))
                        .leaves("Kconfig can turn on what a fragment turns off; give the .config"),
                    into);
  }
  for (const std::string& symbol : sys::split(kProtections)) {
    if (!config.is_off(symbol)) continue;
    into.warnings.push_back(config.about(symbol)->source +
                            ": a host's kernel, or one that sandboxes share, needs this");
  }
  return {};
}

}  // namespace esc::policy
