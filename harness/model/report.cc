#include "harness/model/report.h"

#include <algorithm>

#include "harness/sys/digest.h"

namespace esc::model {

Row blank_row(const Description& about) {
  return {.id = std::string(about.id),
          .kind = about.kind,
          .severity = about.severity,
          .attempt = std::string(about.attempt),
          .fix = std::string(about.fix),
          .unproven = std::string(about.unproven)};
}

std::string setting(const Report& report) {
  Strings parts;
  if (!report.release.empty()) parts.push_back("release " + report.release);
  parts.emplace_back(sys::name_of(report.arch));
  parts.push_back(std::format("tier {}", sys::name_of(report.tier)));
  if (report.lab) parts.push_back(std::format("{} lab", sys::name_of(*report.lab)));
  if (report.kvm) parts.push_back(std::format("{} KVM", sys::name_of(*report.kvm)));
  if (!report.only.empty()) parts.push_back("only " + sys::join(report.only, " "));
  if (!report.shard.empty()) parts.push_back("shard " + report.shard);
  return sys::join(parts, ", ");
}

std::string subject(const Report& report) {
  if (report.arch == wire::Arch::x86_64) return report.target;
  return std::format("{} on {}", report.target, sys::name_of(report.arch));
}

std::optional<Shard> parse_shard(std::string_view text) {
  const std::size_t slash = text.find('/');
  if (slash == text.npos) return std::nullopt;
  const auto index = sys::parse_number<unsigned>(text.substr(0, slash));
  const auto count = sys::parse_number<unsigned>(text.substr(slash + 1));
  if (!index || !count || *index == 0 || *index > *count) return std::nullopt;
  return Shard{*index, *count};
}

bool in_scope(const Report& report, std::string_view id) {
  const auto matches = [&](const std::string& glob) { return sys::glob_match(glob, id); };
  if (!report.only.empty() && std::ranges::none_of(report.only, matches)) return false;
  const std::optional<Shard> shard = parse_shard(report.shard);
  if (!shard) return true;
  const unsigned hash = *sys::parse_number<unsigned>(sys::sha256(id).substr(0, 8), 16);
  return hash % shard->count + 1 == shard->index;
}

}  // namespace esc::model
