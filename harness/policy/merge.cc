#include "harness/policy/merge.h"

#include <format>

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

Facts combine(std::vector<Facts> all, Combine how) {
  if (all.size() == 1) return std::move(all.front());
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

// The reading of each file that one group of consumers shares; null where all read the file alike.
struct Outlook {
  std::vector<const Reading*> readings;
  Consumers consumers;
};

// A consumer that cannot load one of the files has none.
std::vector<Outlook> find_outlooks(const std::vector<Assertion>& files) {
  std::vector<Outlook> outlooks;
  for (const Consumer& consumer : find_consumers(std::nullopt)) {
    std::vector<const Reading*> readings;
    for (const Assertion& file : files) {
      const auto own = std::ranges::find_if(file.readings, [&](const Reading& reading) {
        return std::ranges::contains(reading.consumers, consumer);
      });
      if (own == file.readings.end() && !file.readings.empty()) break;
      readings.push_back(file.readings.empty() ? nullptr : &*own);
    }
    if (readings.size() != files.size()) continue;
    auto outlook = std::ranges::find(outlooks, readings, &Outlook::readings);
    if (outlook == outlooks.end()) outlook = outlooks.insert(outlook, {.readings = readings});
    outlook->consumers.push_back(consumer);
  }
  if (outlooks.empty()) outlooks.push_back({.readings = {files.size(), nullptr}});
  return outlooks;
}

// What confines a process on the kernel that it runs on.
Facts process_rows(const std::vector<Assertion>& files, const Outlook& outlook,
                   const Strings& granted) {
  std::vector<Facts> layers;
  std::map<Format, std::vector<Facts>> alternatives;
  for (std::size_t i = 0; i < files.size(); ++i) {
    const Assertion& file = files[i];
    if (describes_vm(file)) continue;
    const bool stacks = file.format == Format::seccomp || file.format == Format::bpf;
    Facts facts = outlook.readings[i] == nullptr ? Facts() : outlook.readings[i]->facts;
    facts.insert(file.facts.begin(), file.facts.end());
    (stacks ? layers : alternatives[file.format]).push_back(std::move(facts));
  }
  for (auto& [format, each] : alternatives) {
    // The files of sysctl.d each give some of one kernel's settings, in an order that is not known.
    layers.push_back(combine(std::move(each), format == Format::sysctl ? worst : in_parallel));
  }
  return by_id(
      derive_findings(combine(std::move(layers), in_series), files.front().vectors, granted));
}

// The worst verdict of any consumer, with their names if they differ.
Ruling judge_across(std::string_view id, const std::vector<Outlook>& outlooks,
                    const std::vector<Facts>& rows, const Ruling& any) {
  const Ruling silent{.source = any.source, .caveat = "the files do not refuse it"};
  std::vector<Ruling> each;
  each.reserve(rows.size());
  for (const Facts& facts : rows) each.push_back(look_up(facts, id).value_or(silent));
  Ruling worst = *std::ranges::min_element(each, is_worse);
  Consumers all;
  Consumers alike;
  Consumers blocking;
  for (std::size_t i = 0; i < each.size(); ++i) {
    for (const Consumer& consumer : outlooks[i].consumers) {
      all.push_back(consumer);
      if (each[i].verdict == worst.verdict) alike.push_back(consumer);
      if (each[i].verdict == Verdict::blocked) blocking.push_back(consumer);
    }
  }
  if (alike.size() == all.size()) return worst;
  worst.conclusive = false;
  worst.caveat = std::format("under {}: {}", describe(alike, all), worst.caveat);
  if (!blocking.empty()) {
    worst.caveat += std::format("; blocked under {}, so name the runtime", describe(blocking, all));
  }
  return worst;
}

Facts process_rows(const std::vector<Assertion>& files, const Strings& granted) {
  if (files.empty()) return {};
  const std::vector<Outlook> outlooks = find_outlooks(files);
  std::vector<Facts> rows;
  rows.reserve(outlooks.size());
  for (const Outlook& outlook : outlooks) rows.push_back(process_rows(files, outlook, granted));
  Facts merged;
  for (const Facts& facts : rows) {
    for (const auto& [id, ruling] : facts) {
      if (!merged.contains(id)) merged[id] = judge_across(id, outlooks, rows, ruling);
    }
  }
  return merged;
}

// Each container or service is judged beside the other files, and the worst gives the verdict.
Facts rows_of_workloads(const std::vector<Assertion>& files, const Strings& granted) {
  if (std::ranges::all_of(files, [](const Assertion& file) { return file.parts.empty(); })) {
    return process_rows(files, granted);
  }
  std::vector<Assertion> layers;
  std::vector<const Assertion*> each;
  for (const Assertion& file : files) {
    for (const Assertion& part : file.parts) each.push_back(&part);
    if (file.format == Format::oci) {
      each.push_back(&file);
    } else if (!file.workloads) {
      layers.push_back(file);
    }
  }
  std::vector<Facts> rows;
  for (const Assertion* const one : each) {
    if (layers.empty() && one->readings.empty()) {
      rows.push_back(by_id(derive_findings(one->facts, one->vectors, granted)));
      continue;
    }
    layers.push_back(*one);
    rows.push_back(process_rows(layers, granted));
    layers.pop_back();
  }
  return combine(std::move(rows), [](const std::vector<MaybeRuling>& rulings) {
    MaybeRuling ruling = worst(rulings);
    if (ruling && ruling->verdict == Verdict::blocked &&
        std::ranges::contains(rulings, MaybeRuling())) {
      ruling = {.source = ruling->source,
                .caveat = "this refuses it, but nothing speaks of it for another container"};
    }
    return ruling;
  });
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
    row.disagreement = std::format("{} refuses this ({})", finding.source, finding.refusal);
  } else if (finding.verdict == Verdict::open && finding.conclusive) {
    row.disagreement = finding.source + " allows this";
  }
}

}  // namespace

std::vector<Finding> merge_layers(const std::vector<Assertion>& files,
                                  std::optional<model::Boundary> boundary, const Strings& granted) {
  if (files.size() == 1 && !boundary && granted.empty() && !files.front().findings.empty())
    return files.front().findings;
  std::vector<Facts> parts{rows_of_workloads(files, granted)};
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
    if (std::ranges::contains(ids, finding.id)) continue;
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
