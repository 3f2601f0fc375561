#include "harness/advice/search.h"

#include <algorithm>

#include "harness/gate/gate.h"

namespace esc::advice {
namespace {

using model::Report;
using model::Row;
using model::Verdict;

// A further round starts only if the whole run finds a row that the changes made worse.
constexpr int kMostRounds = 3;

const Row* find_row(const Report& report, const std::string& id) {
  const auto found = std::ranges::find(report.rows, id, &Row::id);
  return found == report.rows.end() ? nullptr : &*found;
}

bool is_closed(const Row& row) {
  return row.verdict == Verdict::blocked || row.verdict == Verdict::not_applicable;
}

std::vector<const Row*> worse_rows(const Report& before, const Report& after) {
  std::vector<const Row*> rows;
  for (const Row& row : after.rows) {
    const Row* const old = find_row(before, row.id);
    if (old == nullptr || gate::is_undecided(*old)) continue;
    if (gate::is_undecided(row) || (row.verdict == Verdict::open && old->verdict != Verdict::open))
      rows.push_back(&row);
  }
  return rows;
}

model::ExposurePart calls_of(const Report& report) {
  const auto found = report.exposure.find("calls");
  return found == report.exposure.end() ? model::ExposurePart{.unmeasured = "no run listed them"}
                                        : found->second;
}

class Round {
 public:
  // `watched` rows are tried with every candidate.
  Round(const Search& task, Advice& advice, const std::set<std::string>& watched)
      : task_(task), advice_(advice), watched_(watched), now_{.calls = calls_of(advice.before)} {
    advice_ = {.before = advice_.before, .variant = task.start, .runs = advice_.runs};
    for (const Row& row : advice_.before.rows) {
      if (row.verdict == Verdict::open) now_.open.insert(row.id);
    }
  }

  void run() {
    for (const Candidate& candidate : task_.candidates) {
      if (now_.has_open(candidate.rows)) consider(candidate);
    }
    advice_.after = advice_.before;
    if (!advice_.kept.empty()) confirm();
  }

 private:
  Result<Report> measure(const Variant& variant, const Strings& rows, std::string_view what) {
    ++advice_.runs;
    return task_.measure(variant, rows, what);
  }

  Strings rows_for(const Candidate& candidate) const {
    std::set<std::string> rows = watched_;
    for (const std::string& id : now_.open) {
      if (!matches_any(task_.slow_rows, id) || matches_any(candidate.rows, id)) rows.insert(id);
    }
    return {rows.begin(), rows.end()};
  }

  // An error is why the change is not kept.
  Status try_change(const Change& change, const Strings& rows) {
    ESC_LET(const Report report, measure(change.variant, rows, change.words));
    if (!report.problems.empty()) return fail("the run failed: {}", report.problems.front());
    if (const auto worse = worse_rows(advice_.before, report); !worse.empty()) {
      const Row& row = *worse.front();
      return row.verdict == Verdict::open ? fail("it opens {}", row.id)
                                          : fail("it leaves {} undecided: {}", row.id, row.reason);
    }
    Kept kept{change};
    for (const Row& row : report.rows) {
      if (is_closed(row) && now_.open.erase(row.id) != 0)
        (row.verdict == Verdict::blocked ? kept.closed : kept.inapplicable).push_back(row.id);
    }
    if (kept.closed.empty() && kept.inapplicable.empty()) return fail("it closes no row");
    now_.calls = calls_of(report);
    advice_.variant = change.variant;
    advice_.kept.push_back(std::move(kept));
    return {};
  }

  void consider(const Candidate& candidate) {
    const Result<Change> change = candidate.make(advice_.variant, now_);
    if (!change) return advice_.rejected.push_back({"not tried", change.error().message});
    if (change->words.empty() || std::ranges::contains(tried_, change->variant)) return;
    tried_.push_back(change->variant);
    if (const Status kept = try_change(*change, rows_for(candidate)); !kept)
      advice_.rejected.push_back({change->words, kept.error().message});
  }

  // A change keeps the credit only for what the whole run still shows.
  void confirm() {
    const Result<Report> whole = measure(advice_.variant, {}, "all the changes together");
    advice_.after = whole ? *whole : Report{.problems = {whole.error().message}};
    const auto still_open = [&](const std::string& id) {
      const Row* const row = find_row(advice_.after, id);
      return row == nullptr || !is_closed(*row);
    };
    for (Kept& kept : advice_.kept) {
      std::erase_if(kept.closed, still_open);
      std::erase_if(kept.inapplicable, still_open);
    }
    std::ranges::stable_sort(advice_.kept, std::greater(), [](const Kept& kept) {
      return kept.closed.size() + kept.inapplicable.size();
    });
    for (const std::string& id : now_.open) {
      if (!still_open(id)) advice_.closed_together.push_back(id);
    }
    if (!advice_.after.problems.empty()) return;
    for (const Row* row : worse_rows(advice_.before, advice_.after))
      advice_.worse.push_back(row->id);
  }

  const Search& task_;
  Advice& advice_;
  const std::set<std::string>& watched_;
  Measured now_;
  std::vector<Variant> tried_;
};

}  // namespace

Result<Advice> search(const Search& task) {
  Advice advice{.variant = task.start, .runs = 1};
  ESC_LET(advice.before, task.measure(task.start, {}, "the sandbox as it is"));
  advice.after = advice.before;
  if (!advice.before.problems.empty()) return advice;
  std::set<std::string> watched;
  for (int round = 0; round < kMostRounds; ++round) {
    Round(task, advice, watched).run();
    const std::size_t known = watched.size();
    watched.insert(advice.worse.begin(), advice.worse.end());
    if (watched.size() == known) break;
  }
  return advice;
}

}  // namespace esc::advice
