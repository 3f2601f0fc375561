#include "harness/gate/signoff.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/gate/diff.h"
#include "harness/gate/gate.h"

namespace esc::gate {
namespace {

using model::Evidence;
using model::Exit;
using model::Report;
using model::Row;
using model::Tier;
using model::Verdict;
using Submissions = std::vector<const Submission*>;

// Which of two rows of one vector is shown: the first here.
enum class Rank {
  open,
  accepted,
  error,
  blocked,
  not_applicable,
  asserted_open,
  shortfall,
  not_run,
  deferred
};

struct Candidate {
  const Row* row = nullptr;
  Rank rank = Rank::deferred;
  std::string_view shortfall;  // why it does not count; empty if it does
};

bool is_live(const Report& report, const Row& row) {
  return report.lab && row.evidence != Evidence::asserted;
}

std::string_view shortfall(const Report& report, const Row& row, const Report& merged,
                           bool allow_emulated) {
  const bool needs_kvm = merged.release_tier == Tier::kvm;
  if (row.verdict == Verdict::error) return "an error";
  if (row.deferred) return "deferred to a tier or lab that no report covers";
  if (row.verdict == Verdict::not_run) return "not run";
  if (!is_live(report, row)) return "asserted from files, with no live evidence";
  if (is_measured(row) && !row.evidence) return "a verdict with no evidence";
  if (!is_measured(row) && sys::trim(row.reason).empty()) return "n-a with no reason";
  if (needs_kvm && (report.tier != Tier::kvm || !report.kvm ||
                    (is_measured(row) && row.evidence != Evidence::observed_kvm))) {
    return "seen without KVM, while the target's release_tier is kvm";
  }
  if (report.kvm == model::Kvm::emulated && !allow_emulated) {
    return "seen on emulated KVM, which counts only with --allow-emulated";
  }
  return "";
}

Rank rank(const Report& report, const Row& row, bool counts) {
  if (row.verdict == Verdict::not_run) return row.deferred ? Rank::deferred : Rank::not_run;
  if (!is_live(report, row)) {
    return row.verdict == Verdict::open ? Rank::asserted_open : Rank::shortfall;
  }
  if (row.verdict == Verdict::open) return row.accepted ? Rank::accepted : Rank::open;
  if (row.verdict == Verdict::error) return Rank::error;
  if (!counts) return Rank::shortfall;
  return row.verdict == Verdict::blocked ? Rank::blocked : Rank::not_applicable;
}

// The row to show, and why the vector is not covered, if it is not.
std::pair<Row, std::string_view> merge_row(const std::string& id,
                                           const std::vector<Candidate>& candidates) {
  if (candidates.empty()) {
    constexpr std::string_view kMissing = "in no report";
    return {{.id = id, .verdict = Verdict::not_run, .reason = std::string(kMissing)}, kMissing};
  }
  const Candidate& worst = *std::ranges::min_element(candidates, {}, &Candidate::rank);
  Row row = *worst.row;
  row.deferred = false;
  if (worst.rank == Rank::shortfall && row.verdict != Verdict::error) {
    row.reason = fmt::format("{}, but {}", sys::name_of(row.verdict), worst.shortfall);
    row.verdict = Verdict::not_run;
  }
  for (const Candidate& other : candidates) {
    if (other.row->evidence == Evidence::asserted && is_measured(*other.row) && is_measured(row) &&
        other.row->verdict != row.verdict) {
      row.disagreement =
          fmt::format("{} by {}", sys::name_of(other.row->verdict), other.row->source);
    }
  }
  const bool covered = std::ranges::count(candidates, "", &Candidate::shortfall) != 0;
  return {std::move(row), covered && worst.rank != Rank::error ? "" : worst.shortfall};
}

void merge_rows(Report& merged, const Submissions& submissions, Strings ids, bool allow_emulated) {
  std::map<std::string, std::vector<Candidate>> candidates;
  for (const std::string& id : ids) candidates[id];
  for (const Submission* submission : submissions) {
    for (const Row& row : submission->report.rows) {
      const std::string_view lack = shortfall(submission->report, row, merged, allow_emulated);
      const auto [entry, unknown] = candidates.try_emplace(row.id);
      if (unknown) ids.push_back(row.id);
      entry->second.push_back({&row, rank(submission->report, row, lack.empty()), lack});
    }
  }
  std::map<std::string_view, Strings> gaps;
  for (const std::string& id : ids) {
    auto [row, gap] = merge_row(id, candidates[id]);
    merged.rows.push_back(std::move(row));
    if (!gap.empty()) gaps[gap].push_back(id);
  }
  for (auto& [gap, lacking] : gaps) {
    constexpr std::size_t kNamed = 5;
    const std::size_t count = lacking.size();
    lacking.resize(std::min(count, kNamed));
    merged.problems.push_back(fmt::format("{} of {} vectors: {} ({}{})", count, ids.size(), gap,
                                          sys::join(lacking, " "), count > kNamed ? " ..." : ""));
  }
}

void merge_pins(Column& column, const Submissions& submissions) {
  std::map<std::string, const Submission*> first;
  for (const Submission* submission : submissions) {
    const Report& report = submission->report;
    for (const auto& [plain, pin] : report.pins) {
      const std::string name = sys::has_word("kernel lab-kernel", plain) && report.lab
                                   ? fmt::format("{}@{}", plain, sys::name_of(*report.lab))
                                   : plain;
      const model::Pin& known = column.merged.pins.emplace(name, pin).first->second;
      const Submission* origin = first.emplace(name, submission).first->second;
      if (known == pin) continue;
      column.conflicts.push_back(fmt::format("the pin {} is {} in {}, but {} in {}", name,
                                             describe(known), origin->file, describe(pin),
                                             submission->file));
    }
  }
}

void add_source(Column& column, const Submission& submission, const Submission& leader,
                const Signoff& signoff) {
  const Report& report = submission.report;
  Report& merged = column.merged;
  column.sources.push_back({submission.file, submission.sha256, setting(report)});
  merged.seconds += report.seconds;
  merged.tier = std::max(merged.tier, report.tier);
  merged.release_tier = std::max(merged.release_tier, report.release_tier);
  merged.kvm = std::max(merged.kvm, report.kvm);  // the weakest
  for (const std::string& text : report.problems) {
    merged.problems.push_back(submission.file + ": " + text);
  }
  for (const std::string& text : report.warnings) {
    if (std::ranges::count(merged.warnings, text) == 0) merged.warnings.push_back(text);
  }
  const auto conflict = [&](bool found, const std::string& text) {
    if (found) column.conflicts.push_back(submission.file + " " + text);
  };
  conflict(report.catalogue_sha256 != signoff.catalogue_sha256,
           "was made with another catalogue than this escapement's");
  conflict(report.target_sha256 != merged.target_sha256,
           "was made from another target file than " + leader.file);
  conflict(!report.release.empty() && report.release != signoff.release,
           "is of release " + report.release);
}

Column merge(const Submissions& submissions, const Signoff& signoff, const Strings& ids) {
  const Submission& leader = *submissions.front();
  Column column{.merged = {.target = leader.report.target,
                           .target_file = leader.report.target_file,
                           .launch = leader.report.launch,
                           .target_sha256 = leader.report.target_sha256,
                           .catalogue_sha256 = leader.report.catalogue_sha256,
                           .release = signoff.release,
                           .created = signoff.created}};
  for (const Submission* submission : submissions) add_source(column, *submission, leader, signoff);
  merge_pins(column, submissions);
  merge_rows(column.merged, submissions, ids, signoff.allow_emulated);
  return column;
}

}  // namespace

Signoff sign_off(Signoff signoff, const std::vector<Submission>& submissions, const Strings& ids) {
  std::map<std::string_view, Submissions> by_target;
  for (const Submission& submission : submissions) {
    by_target[submission.report.target].push_back(&submission);
  }
  for (const auto& [name, group] : by_target) signoff.targets.push_back(merge(group, signoff, ids));
  return signoff;
}

Exit exit_code(const Column& column, model::Date today) {
  return column.conflicts.empty() ? exit_code(column.merged, today) : Exit::fail;
}

Exit exit_code(const Signoff& signoff, model::Date today) {
  Exit worst = signoff.targets.empty() ? Exit::incomplete : Exit::pass;
  for (const Column& column : signoff.targets) {
    const Exit exit = exit_code(column, today);
    if (exit != Exit::pass && worst != Exit::fail) worst = exit;
  }
  return worst;
}

}  // namespace esc::gate
