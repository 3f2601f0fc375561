#include "harness/report/wording.h"

#include <format>

#include <algorithm>

namespace esc::report {
namespace {

using gate::Standing;
using model::Exit;
using model::Row;
using model::Verdict;

std::string summarise(const std::vector<Row>& rows, bool with_zeros) {
  const Tally counts = tally(rows);
  Strings parts;
  for (const Verdict verdict : kVerdicts) {
    if (counts[verdict] == 0 && !with_zeros) continue;
    std::string& part =
        parts.emplace_back(std::format("{} {}", counts[verdict], sys::name_of(verdict)));
    if (verdict == Verdict::open && counts.accepted != 0) {
      part += std::format(" ({} accepted)", counts.accepted);
    }
    if (verdict == Verdict::not_run && with_zeros) {
      part += std::format(" ({} deferred)", counts.deferred);
    }
  }
  return sys::join(parts, ", ");
}

std::string_view result_word(Exit exit) {
  if (exit == Exit::pass) return "PASS";
  return exit == Exit::incomplete ? "INCOMPLETE" : "FAIL";
}

// "3 open rows accepted (1 critical)"
std::string accepted_phrase(const Tally& counts) {
  return std::format("{} accepted ({} critical)", counted(counts.accepted, "open row"),
                     counts.accepted_critical);
}

}  // namespace

std::string printable_lines(std::string_view bytes) {
  // Nearly all text is plain ASCII, and a sign-off has a great deal of it.
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; })) {
    return std::string(bytes);
  }
  std::string text;
  for (std::size_t end = 0; (end = bytes.find('\n')) != bytes.npos; bytes.remove_prefix(end + 1)) {
    text += sys::printable(bytes.substr(0, end)) + "\n";
  }
  return text + sys::printable(bytes);
}

std::string counted(std::size_t count, std::string_view noun) {
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Tally tally(const std::vector<Row>& rows) {
  Tally counts;
  for (const Row& row : rows) {
    ++counts.verdicts.at(static_cast<std::size_t>(row.verdict));
    counts.accepted += row.accepted ? 1 : 0;
    counts.accepted_critical += row.accepted && row.severity == model::Severity::critical ? 1 : 0;
    counts.deferred += row.deferred ? 1 : 0;
  }
  return counts;
}

std::vector<std::pair<std::string_view, std::size_t>> summary_counts(const std::vector<Row>& rows) {
  const Tally counts = tally(rows);
  std::vector<std::pair<std::string_view, std::size_t>> list{{"accepted", counts.accepted},
                                                             {"deferred", counts.deferred}};
  for (const Verdict verdict : kVerdicts)
    list.insert(list.end() - 2, {sys::name_of(verdict), counts[verdict]});
  return list;
}

std::string summary(const std::vector<Row>& rows) { return summarise(rows, true); }
std::string brief_summary(const std::vector<Row>& rows) { return summarise(rows, false); }

std::tuple<bool, Standing, model::Severity> urgency(const Row& row, model::Date today) {
  const bool open = row.verdict == Verdict::open;
  return {!open, gate::standing(row, today), open ? row.severity : model::Severity{}};
}

std::vector<RowClass> by_class(const std::vector<Row>& rows, model::Date today) {
  std::vector<RowClass> classes;
  std::map<std::string_view, std::size_t> places;
  for (const Row& row : rows) {
    const auto [place, fresh] = places.emplace(model::class_of(row.id), classes.size());
    if (fresh) classes.push_back({std::string(place->first)});
    classes[place->second].rows.push_back(row);
  }
  for (RowClass& group : classes) {
    std::ranges::stable_sort(group.rows, {}, [&](const Row& row) { return urgency(row, today); });
  }
  return classes;
}

std::string acceptance_phrase(const model::Acceptance& accepted, model::Date today) {
  std::string term = "until " + accepted.expires;
  if (accepted.expires == "never") term = "with no expiry";
  if (!gate::holds(accepted, today)) term = "EXPIRED on " + accepted.expires;
  return std::format("by {}, {}: {}", accepted.owner, term, accepted.reason);
}

std::vector<Fact> facts(const Row& row, model::Date today) {
  std::vector<Fact> list{{"attempt", row.attempt},
                         {"refusal", row.refusal},
                         {"control", row.control},
                         {"witness", row.witness},
                         {"record", row.record.value_or("")},
                         {"source", row.source},
                         {"reason", row.reason},
                         {"conflict", row.disagreement},
                         {"fix", row.verdict == Verdict::open ? row.fix : ""},
                         {"accepted", row.accepted ? acceptance_phrase(*row.accepted, today) : ""}};
  std::erase_if(list, [](const Fact& fact) { return fact.text.empty(); });
  return list;
}

std::vector<Fact> page_facts(const Row& row, model::Date today) {
  std::vector<Fact> list = facts(row, today);
  if (!row.unproven.empty()) list.push_back({"does not prove", row.unproven});
  return list;
}

std::string verdict_phrase(const Row& row, model::Date today) {
  std::string phrase(sys::name_of(row.verdict));
  const Standing standing = gate::standing(row, today);
  if (standing == Standing::accepted) phrase += ", accepted";
  if (standing == Standing::expired) phrase += ", acceptance expired";
  if (standing == Standing::deferred) phrase += ", deferred";
  if (gate::is_measured(row) && row.evidence == model::Evidence::asserted) phrase += ", asserted";
  return phrase;
}

std::string gist(const Row& row) {
  if (!gate::is_measured(row)) return row.reason;
  const std::string& seen = row.verdict == Verdict::open ? row.witness : row.refusal;
  return seen.empty() ? row.source : seen;
}

std::string flip_phrase(const gate::Flip& flip, model::Date today) {
  std::string before = flip.before ? verdict_phrase(*flip.before, model::Date::min()) : "absent";
  std::string after = flip.after ? verdict_phrase(*flip.after, today) : "vanished";
  if (before == after && flip.before->evidence && flip.after->evidence) {
    before += std::format(", {}", sys::name_of(*flip.before->evidence));
    after += std::format(", {}", sys::name_of(*flip.after->evidence));
  }
  return before + " -> " + after;
}

std::string shift_phrase(const gate::Shift& shift) {
  return std::format("{} {}", sys::name_of(shift.direction), sys::join(shift.items, ", "));
}

std::string move_phrase(const gate::PinMove& move) {
  return gate::describe(move.before) + " -> " + gate::describe(move.after);
}

Strings problems_of(const gate::Diff& diff) {
  Strings all = diff.problems;
  all.insert(all.end(), diff.gaps.begin(), diff.gaps.end());
  return all;
}

std::string_view result_name(Exit exit) {
  if (exit == Exit::pass) return "pass";
  return exit == Exit::incomplete ? "incomplete" : "fail";
}

Conclusion conclusion(const model::Report& report, model::Date today) {
  const Exit exit = gate::exit_code(report, today);
  if (exit == Exit::pass) {
    const Tally counts = tally(report.rows);
    if (counts.accepted == 0) return {exit, "PASS: no row in scope is open"};
    return {exit, "PASS: " + accepted_phrase(counts) + ", and no other is open", true};
  }
  if (exit == Exit::fail) {
    const auto fails = [&](const Row& row) { return gate::fails(gate::standing(row, today)); };
    return {exit, "FAIL: " + counted(std::ranges::count_if(report.rows, fails), "row") +
                      " open and not accepted"};
  }
  if (const std::size_t undecided = std::ranges::count_if(report.rows, gate::is_undecided)) {
    return {exit, "INCOMPLETE: " + counted(undecided, "row") + " in scope could not be decided"};
  }
  return {exit, report.problems.empty() ? "INCOMPLETE: nothing was measured"
                                        : "INCOMPLETE: the run had a problem"};
}

Conclusion conclusion(const gate::Diff& diff) {
  using gate::Change;
  const Exit exit = gate::exit_code(diff);
  const std::size_t undecided = diff.undecided();
  return {exit, std::format("{}: {}, {}, {}, {} unchanged; {} moved{}", result_word(exit),
                            counted(diff.count(Change::regression), "regression"),
                            counted(diff.count(Change::improvement), "improvement"),
                            counted(diff.count(Change::changed), "other change"), diff.unchanged,
                            counted(diff.moves.size(), "pin"),
                            undecided == 0 ? "" : "; " + counted(undecided, "row") + " undecided")};
}

Conclusion conclusion(const gate::Signoff& signoff, model::Date today) {
  const Exit exit = gate::exit_code(signoff, today);
  Strings refused;
  bool emulated = false;
  Tally counts;
  for (const gate::Column& column : signoff.targets) {
    if (gate::exit_code(column, today) != Exit::pass) refused.push_back(subject(column.merged));
    const Tally own = tally(column.merged.rows);
    counts.accepted += own.accepted;
    counts.accepted_critical += own.accepted_critical;
    emulated |= column.merged.kvm == model::Kvm::emulated;
  }
  if (exit == Exit::pass) {
    return {
        exit,
        std::format("PASS: release {} is signed off for {}{}{}", signoff.release,
                    counted(signoff.targets.size(), "target"), emulated ? ", on EMULATED KVM" : "",
                    counts.accepted == 0 ? "" : ", with " + accepted_phrase(counts)),
        emulated || counts.accepted != 0};
  }
  return {exit, std::format("{}: release {} is not signed off, because of {}", result_word(exit),
                            signoff.release, sys::join(refused, ", "))};
}

Conclusion conclusion(const gate::Verification& verification) {
  const Exit exit = gate::exit_code(verification.checks);
  const char* finding = exit == Exit::pass   ? "the sign-off holds"
                        : exit == Exit::fail ? "the sign-off is stale or not valid"
                                             : "a part of the sign-off could not be checked";
  const std::string signer = !verification.signer.empty()   ? "signed by " + verification.signer
                             : verification.signer_demanded ? "no allowed signer signed it"
                                                            : "no signature was checked";
  return {exit, std::format("{}: {}; {}", result_word(exit), finding, signer),
          verification.signer.empty()};
}

}  // namespace esc::report
