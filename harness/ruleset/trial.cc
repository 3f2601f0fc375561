#include "harness/ruleset/trial.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/ruleset/attach.h"
#include "harness/ruleset/iptables.h"
#include "harness/ruleset/statements.h"
#include "harness/run/run.h"
#include "harness/sys/digest.h"
#include "harness/target/load.h"
#include "vectors/catalogue.h"
#include "vectors/requirements.h"

namespace esc::ruleset {
namespace {

using model::Row;
using model::Verdict;

bool is_public(std::string_view id) {
  return vectors::requirements_of(id).destination == wire::Destination::internet;
}

bool is_ipv6(const Row& row) { return vectors::requirements_of(row.id).ipv6; }

bool is_awaited(const Row& row) {
  return row.verdict == Verdict::not_run &&
         vectors::requirements_of(row.id).destination != wire::Destination::none;
}

// A file as the lab gets it: nft takes no carriage return, and the original may be a pipe.
class CleanCopy {
 public:
  ~CleanCopy() { ::unlink(path_.c_str()); }
  Status write(const File& file) {
    std::string text = file.text;
    std::erase(text, '\r');
    if (is_iptables(text)) {
      if (const auto tables = split_tables(text); !tables)
        return fail("{}:{}", file.name, tables.error().message);
      return sys::write_file(
          path_, std::format("{}\n{}", text, is_named_for_ipv6(file.name) ? kIpv6Hint : ""));
    }
    for (const std::string& line : sys::split(text, "\n;{")) {
      const Strings words = sys::split(line, " \t\"");
      if (words.empty() || words.front() != "include" || !line.contains("\"")) continue;
      return fail(
          "{}: the lab would not have the files that it includes; give what `nft list ruleset` "
          "prints",
          file.name);
    }
    if (const Status whole = check_no_lost_rules(text); !whole)
      return fail("{}:{}", file.name, whole.error().message);
    return sys::write_file(path_, text + "\n");
  }
  const Path& path() const { return path_; }

 private:
  Path path_ = Path(P_tmpdir) / ("escapement-" + sys::random_hex(8) + ".nft");
};

Result<model::Target> generate(const Trial& trial, const std::vector<CleanCopy>& copies) {
  const auto or_none = [](const std::string& value) { return value.empty() ? "-" : value; };
  Strings setup{"escapement-ruleset", or_none(trial.wiring.link), or_none(trial.wiring.address),
                or_none(trial.wiring.uplink)};
  for (const CleanCopy& copy : copies) setup.push_back(copy.path());
  setup.emplace_back("--");
  nlohmann::json json{{"name", "ruleset"},
                      {"launch", {"nsenter", std::format("--net={}", kGuestNamespace), "--"}},
                      {"user", "root"},
                      {"pins", {{"wiring", {{"command", {"cat", kWiringFile}}}}}}};
  model::Target real{.folder = "/lab/scratch"};
  if (trial.target != nullptr) json["addresses"] = trial.target->addresses;
  if (trial.target != nullptr && trial.target->setup_ruleset) {
    ESC_LET(real, target::resolve(trial.target->text, trial.target->file, trial.target->folder,
                                  vectors::vocabulary()));
    if (real.setup.empty())
      return fail(R"({}: "policies" names {{ruleset}}, but there is no "setup")", real.file);
    if (real.programs.contains(real.setup.front()))
      real.setup.front() = real.programs.at(real.setup.front());
    setup.insert(setup.end(), real.setup.begin(), real.setup.end());
    json["env"] = real.env;
  }
  json["setup"] = setup;
  ESC_LET(model::Target target, target::parse(json.dump(), "", real.folder, vectors::vocabulary()));
  target.files = real.files;
  target.copies = real.copies;
  target.needs = real.needs;
  target.needs.erase(model::Facility::kvm);
  for (const CleanCopy& copy : copies) target.files.push_back(copy.path());
  return target;
}

// The problem of a lab in which nft refused a file, with that file's own name.
Status check_loaded(const Trial& trial, const std::vector<CleanCopy>& copies,
                    const Strings& problems) {
  const std::size_t mark = problems.empty() ? std::string::npos : problems.front().find(kRefused);
  for (std::size_t i = 0; mark != std::string::npos && i < copies.size(); ++i) {
    const std::size_t last = problems.front().rfind(copies[i].path());
    if (last == std::string::npos) continue;
    return Error{trial.files[i].name +
                 problems.front().substr(last + copies[i].path().string().size())};
  }
  return {};
}

std::string source_of(const Trial& trial, const Strings& wiring) {
  Strings names;
  for (const File& file : trial.files) names.push_back(file.name);
  if (trial.target != nullptr && trial.target->setup_ruleset) names.push_back(trial.target->file);
  return sys::printable(std::format("{}:1 (the ruleset, from {} on {})", sys::join(names, ", "),
                                    wiring.at(1), wiring.at(0)));
}

// A guest in the wrong place looks like one behind a perfect firewall. So where its place was
// guessed, a packet must get out before any counts as blocked.
void fill_rows(const Trial& trial, const std::vector<Row>& tried, const Strings& wiring,
               model::Report& report) {
  const auto passes = [&](bool ipv6_only) {
    return std::ranges::any_of(tried, [&](const Row& row) {
      return row.verdict == Verdict::open && is_public(row.id) && (!ipv6_only || is_ipv6(row));
    });
  };
  const bool placed = wiring.at(2) == "0" || passes(/*ipv6_only=*/false);
  const bool placed6 = placed && (wiring.at(3) == "0" || passes(/*ipv6_only=*/true));
  for (Row& row : report.rows) {
    const auto result = std::ranges::find(tried, row.id, &Row::id);
    if (!is_awaited(row) || result == tried.end()) continue;
    const bool allowed = trial.network == model::Network::host ||
                         (trial.network == model::Network::public_only && is_public(row.id));
    if (result->verdict == Verdict::blocked && !(is_ipv6(row) ? placed6 : placed)) {
      row.reason =
          "nothing gets out from the guessed place: give assert the guest's --link, --address and "
          "--uplink";
    } else if (result->verdict == Verdict::open && allowed) {
      row.verdict = Verdict::not_applicable;
      row.deferred = false;
      row.reason = std::format("the network policy \"{}\" allows it", sys::name_of(trial.network));
    } else {
      row = *result;
    }
    row.source = source_of(trial, wiring);
  }
}

}  // namespace

Status try_ruleset(const Trial& trial, model::Report& report) {
  run::Request request;
  for (const wire::Requirements& vector : vectors::requirements()) {
    if (is_public(vector.id)) request.only.emplace_back(vector.id);
  }
  for (const Row& row : report.rows) {
    if (is_awaited(row)) request.only.push_back(row.id);
  }
  if (std::ranges::none_of(report.rows, is_awaited)) return {};
  std::vector<CleanCopy> copies(trial.files.size());
  for (std::size_t i = 0; i < copies.size(); ++i) ESC_TRY(copies[i].write(trial.files[i]));
  ESC_LET(request.target, generate(trial, copies));
  model::Report tried = run::run({request}).front();
  ESC_TRY(check_loaded(trial, copies, tried.problems));
  const Strings wiring = sys::split(tried.pins["wiring"].version);
  if (!tried.problems.empty() || wiring.size() != 4) {
    report.problems.push_back("a ruleset is tried with packets in a lab, and that failed: " +
                              sys::join(tried.problems, "; "));
    return {};
  }
  fill_rows(trial, tried.rows, wiring, report);
  if (!report.lab) report.lab = tried.lab;
  return {};
}

}  // namespace esc::ruleset
