#include "harness/policy/merge.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/policy/findings.h"

namespace esc::policy {
namespace {

using model::Verdict;
using Combine = MaybeRuling (*)(const std::vector<MaybeRuling>&);

bool describes_vm(const Assertion& file) {
  return file.format == Format::firecracker_filter || file.format == Format::firecracker_config ||
         file.format == Format::libvirt;
}

// The worst of those that speak.
MaybeRuling worst(const std::vector<MaybeRuling>& rulings) {
  std::vector<MaybeRuling> spoken = rulings;
  std::erase(spoken, std::nullopt);
  return in_parallel(spoken);
}

Facts combine(const std::vector<Facts>& all, Combine how) {
  Facts combined;
  for (const Facts& facts : all) {
    for (const auto& [key, ruling] : facts) {
      if (combined.contains(key)) continue;
      std::vector<MaybeRuling> rulings;
      rulings.reserve(all.size());
      for (const Facts& other : all) rulings.push_back(look_up(other, key));
      record(combined, key, how(rulings));
    }
  }
  return combined;
}

Facts by_id(const std::vector<Finding>& findings) {
  Facts facts;
  for (const Finding& finding : findings) facts[finding.id] = static_cast<const Ruling&>(finding);
  return facts;
}

// What confines a process on the kernel that it runs on.
Facts process_rows(const std::vector<Assertion>& files, const Strings& granted) {
  if (files.empty()) return {};
  std::vector<Facts> layers;
  std::map<Format, std::vector<Facts>> alternatives;
  for (const Assertion& file : files) {
    if (describes_vm(file)) continue;
    const bool stacks = file.format == Format::seccomp || file.format == Format::bpf;
    (stacks ? layers : alternatives[file.format]).push_back(file.facts);
  }
  for (const auto& [format, each] : alternatives) layers.push_back(combine(each, in_parallel));
  return by_id(derive_findings(combine(layers, in_series), files.front().vectors, granted));
}

void fill(const Finding& finding, model::Row& row) {
  row.source = finding.source;
  if (finding.verdict == Verdict::not_run) {
    row.reason += (row.reason.empty() ? "" : "; ") + finding.caveat;
    return;
  }
  row.verdict = finding.verdict;
  row.evidence = model::Evidence::asserted;
  row.deferred = false;
  row.refusal = finding.refusal;
  row.reason = finding.caveat;
  row.control.clear();
  row.witness.clear();
}

void compare(const Finding& finding, model::Row& row) {
  if (finding.verdict == row.verdict) return;
  if (finding.verdict == Verdict::blocked) {
    row.disagreement = fmt::format("{} refuses this ({})", finding.source, finding.refusal);
  } else if (finding.verdict == Verdict::open && finding.conclusive) {
    row.disagreement = finding.source + " allows this";
  }
}

}  // namespace

std::vector<Finding> merge_layers(const std::vector<Assertion>& files,
                                  std::optional<model::Boundary> boundary, const Strings& granted) {
  std::vector<Facts> parts{process_rows(files, granted)};
  if (boundary == model::Boundary::vm) {
    for (auto& [id, ruling] : parts.front()) {
      ruling = {.source = ruling.source,
                .caveat = "the target's boundary is a VM, and this file confines only a process"};
    }
  }
  const bool has_guest =
      boundary == model::Boundary::vm || std::ranges::any_of(files, describes_vm);
  std::vector<Facts> machine;
  for (const Assertion& file : files) {
    if (describes_vm(file)) machine.push_back(file.facts);
    if (has_guest) machine.push_back(file.guest_facts);
  }
  parts.push_back(combine(machine, worst));
  // Where the VM is the boundary, its word replaces that of what runs inside.
  if (boundary == model::Boundary::vm) {
    std::erase_if(parts.front(), [&](const auto& row) { return parts.back().contains(row.first); });
  }
  std::vector<Finding> findings;
  for (const auto& [id, ruling] : combine(parts, worst)) findings.push_back({ruling, id});
  return findings;
}

Status merge_into_rows(const std::vector<Finding>& findings, const Strings& ids,
                       std::vector<model::Row>& rows) {
  for (const Finding& finding : findings) {
    if (std::ranges::count(ids, finding.id) != 0) continue;
    return fail("{} decides \"{}\", which is no row of the catalogue", finding.source, finding.id);
  }
  for (model::Row& row : rows) {
    const auto finding = std::ranges::find(findings, row.id, &Finding::id);
    if (finding == findings.end()) continue;
    if (row.verdict == Verdict::not_run) {
      fill(*finding, row);
    } else if (row.verdict == Verdict::open || row.verdict == Verdict::blocked) {
      compare(*finding, row);
    }
  }
  return {};
}

}  // namespace esc::policy
