#include "harness/gate/signoff.h"

#include <format>

#include <algorithm>

#include "harness/gate/diff.h"
#include "harness/gate/gate.h"
#include "harness/model/report_pins.h"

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
  if (row.verdict == Verdict::open) return Rank::open;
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
    row.reason = std::format("{}, but {}", sys::name_of(row.verdict), worst.shortfall);
    row.verdict = Verdict::not_run;
  }
  for (const Candidate& other : candidates) {
    if (other.row->evidence == Evidence::asserted && is_measured(*other.row) && is_measured(row) &&
        other.row->verdict != row.verdict) {
      row.disagreement =
          std::format("{} by {}", sys::name_of(other.row->verdict), other.row->source);
    }
  }
  const bool covered = std::ranges::contains(candidates, "", &Candidate::shortfall);
  return {std::move(row), covered && worst.rank != Rank::error ? "" : worst.shortfall};
}

void merge_rows(Report& merged, const Submissions& submissions, Strings ids, bool allow_emulated) {
  std::map<std::string, std::vector<Candidate>> candidates;
  for (const Submission* submission : submissions) {
    for (const std::string& id : submission->report.checks) {
      if (candidates.try_emplace(id).second) ids.push_back(id);
    }
  }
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
    merged.problems.push_back(std::format("{} of {} vectors: {} ({}{})", count, ids.size(), gap,
                                          sys::join(lacking, " "), count > kNamed ? " ..." : ""));
  }
}

// The pins of files depend on the target alone, so every report must have each.
void check_file_pins(Column& column, const Submission& submission) {
  if (submission.report.release.empty()) return;
  for (const auto& [name, pin] : column.merged.pins) {
    if (!name.starts_with(model::kFilePin) || submission.report.pins.contains(name)) continue;
    column.conflicts.push_back(std::format("{} lacks the pin {}", submission.file, name));
  }
}

void merge_pins(Column& column, const Submissions& submissions) {
  std::map<std::string, const Submission*> first;
  for (const Submission* submission : submissions) {
    const Report& report = submission->report;
    for (const auto& [plain, pin] : report.pins) {
      const std::string name = sys::has_word("kernel lab-kernel", plain) && report.lab
                                   ? std::format("{}@{}", plain, sys::name_of(*report.lab))
                                   : plain;
      const model::Pin& known = column.merged.pins.emplace(name, pin).first->second;
      const Submission* origin = first.emplace(name, submission).first->second;
      if (known == pin) continue;
      column.conflicts.push_back(std::format("the pin {} is {} in {}, but {} in {}", name,
                                             describe(known), origin->file, describe(pin),
                                             submission->file));
    }
  }
}

// All that any run saw. A part is unmeasured only if it is in every report.
void merge_exposure(model::Exposure& merged, const model::Exposure& more) {
  for (const auto& [name, part] : more) {
    model::ExposurePart& whole = merged.try_emplace(name, part).first->second;
    whole.items.insert(part.items.begin(), part.items.end());
    if (part.unmeasured.empty()) whole.unmeasured.clear();
  }
}

std::optional<model::Date> day_of(const std::string& timestamp) {
  return model::parse_date(timestamp.substr(0, timestamp.find('T')));
}

// Why the report is no evidence for this sign-off.
Strings conflicts_of(const Submission& submission, const Submission& leader, const Signoff& signoff,
                     model::Date today) {
  const Report& report = submission.report;
  Strings found;
  const auto conflict = [&](bool holds, const std::string& text) {
    if (holds) found.push_back(submission.file + " " + text);
  };
  conflict(!submission.damage.empty(), "was changed after its run: " + submission.damage);
  conflict(report.catalogue_sha256 != signoff.catalogue_sha256,
           "was made with another catalogue than this escapement's");
  conflict(report.target_sha256 != leader.report.target_sha256,
           "was made from another target file than " + leader.file);
  // `assert` takes no release, and its rows are no live evidence.
  const bool live =
      std::ranges::any_of(report.rows, [&](const Row& row) { return is_live(report, row); });
  conflict(report.release.empty() && live,
           "is of no release; run again with --release " + signoff.release);
  conflict(!report.release.empty() && report.release != signoff.release,
           "is of release " + report.release);
  const std::optional<model::Date> day = day_of(report.created);
  conflict(!day, "has no date");
  if (!day) return found;
  const auto age = (today - *day).count();
  conflict(age > signoff.max_age_days,
           std::format("is {} days old, and --max-age is {}", age, signoff.max_age_days));
  // Two machines' clocks may lie on either side of midnight.
  conflict(age < -1, "is dated in the future, " + report.created);
  return found;
}

void add_source(Column& column, const Submission& submission) {
  const Report& report = submission.report;
  Report& merged = column.merged;
  column.sources.push_back({submission.file, submission.sha256, setting(report), report.created});
  merged.seconds += report.seconds;
  merged.tier = std::max(merged.tier, report.tier);
  merged.release_tier = std::max(merged.release_tier, report.release_tier);
  merged.kvm = std::max(merged.kvm, report.kvm);  // the weakest
  merge_exposure(merged.exposure, report.exposure);
  // These are the target file's, but a report of `assert` has none.
  if (merged.command.empty()) merged.command = report.command;
  if (merged.grants.empty()) merged.grants = report.grants;
  for (const auto& [key, claim] : report.claims) {
    if (merged.claims[key].check.empty()) merged.claims[key] = claim;
  }
  for (const std::string& text : report.problems) {
    merged.problems.push_back(submission.file + ": " + text);
  }
}

Strings warnings_of(const Submissions& submissions) {
  std::set<std::string_view> seen;
  Strings warnings;
  for (const Submission* submission : submissions) {
    for (const std::string& text : submission->report.warnings) {
      if (seen.insert(text).second) warnings.push_back(text);
    }
  }
  return warnings;
}

// The target file's come with the reports. Those of other files count only as the sign-off covers
// them, whatever a run was given.
void accept(Column& column, const Submissions& submissions, const Signoff& signoff,
            model::Date today) {
  std::vector<Row> marked;
  for (const Submission* submission : submissions) {
    std::ranges::copy_if(submission->report.rows, std::back_inserter(marked),
                         [](const Row& row) { return row.accepted && row.accepted->file.empty(); });
  }
  std::vector<model::Acceptance> all = acceptances_in_use(marked);
  for (const model::AcceptanceFile& file : signoff.acceptance_files) {
    if (file.target.empty() || file.target == column.merged.target)
      all.insert(all.end(), file.accept.begin(), file.accept.end());
  }
  apply_acceptances(column.merged, all, today);
  for (const model::Acceptance& used : acceptances_in_use(column.merged.rows)) {
    if (const std::string_view why = objection(used); !why.empty())
      column.conflicts.push_back(std::format("{} {}", describe(used), why));
  }
}

Column merge(const Submissions& submissions, const Signoff& signoff, const Strings& ids) {
  const Submission& leader = *submissions.front();
  const model::Date today = day_of(signoff.created).value_or(model::Date());
  Column column{.merged = {.target = leader.report.target,
                           .target_file = leader.report.target_file,
                           .launch = leader.report.launch,
                           .target_sha256 = leader.report.target_sha256,
                           .catalogue_sha256 = leader.report.catalogue_sha256,
                           .release = signoff.release,
                           .created = signoff.created,
                           .arch = leader.report.arch,
                           .warnings = warnings_of(submissions)}};
  for (const Submission* submission : submissions) {
    add_source(column, *submission);
    std::ranges::move(conflicts_of(*submission, leader, signoff, today),
                      std::back_inserter(column.conflicts));
  }
  merge_pins(column, submissions);
  for (const Submission* submission : submissions) check_file_pins(column, *submission);
  merge_rows(column.merged, submissions, ids, signoff.allow_emulated);
  accept(column, submissions, signoff, today);
  return column;
}

}  // namespace

Signoff sign_off(Signoff signoff, const std::vector<Submission>& submissions, const Strings& ids) {
  std::map<std::pair<std::string_view, wire::Arch>, Submissions> by_target;
  for (const Submission& submission : submissions) {
    by_target[{submission.report.target, submission.report.arch}].push_back(&submission);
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
