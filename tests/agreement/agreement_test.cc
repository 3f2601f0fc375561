// Generated policies go through `assert` and through a live run: no asserted `blocked` may be open.
// ci/agreement runs more seeds, and the consumers that need the vm lab.
#include <format>
#include <iostream>

#include <algorithm>

#include "harness/policy/read.h"
#include "harness/run/run.h"
#include "harness/target/load.h"
#include "tests/agreement/generator.h"
#include "tests/support.h"
#include "vectors/catalogue.h"
#include "vectors/requirements.h"

namespace esc::tests {
namespace {

using model::Runtime;
using model::Verdict;
using nlohmann::json;

constexpr std::string_view kPolicyFile = "policy";

struct Plan {
  Strings consumers{"runc", "crun"};
  model::LabKind lab = model::LabKind::ns;
  unsigned first_seed = 1;
  unsigned seeds = 3;
};

// "CONSUMER LAB FIRST_SEED SEEDS"
Plan read_plan() {
  const char* const text = std::getenv("ESCAPEMENT_AGREEMENT");
  if (text == nullptr) return {};
  const Strings words = sys::split(text);
  return {{words.at(0)},
          words.at(1) == "vm" ? model::LabKind::vm : model::LabKind::ns,
          static_cast<unsigned>(std::stoul(words.at(2))),
          static_cast<unsigned>(std::stoul(words.at(3)))};
}

struct Sandbox {
  std::string policy;
  json target;
};

std::string fixture_text(const Path& name) {
  return sys::read_file(sys::program_folder() / "bundled" / name).value_or("");
}

json fixture_json(const Path& name) {
  return json::parse(fixture_text(name), nullptr,
                     /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

// The reference container, with another configuration and runtime.
Sandbox under_runtime(const std::string& runtime, bool real_root, Generator& generator,
                      const Folder& folder) {
  const std::string program =
      std::format("{} --root /run/runtime{}", runtime,
                  runtime == "crun" && !real_root ? " --cgroup-manager disabled" : "");
  folder.write("setup", fixture_text("oci/setup"), 0755);
  folder.write("launch",
               std::format(R"(#!/bin/sh -e
bundle=$1
shift
mkdir "$bundle"
jq '.process.args = $ARGS.positional' {} --args -- "$@" >"$bundle/config.json"
exec {} run --bundle "$bundle" "${{bundle##*/}}"
)",
                           kPolicyFile, program),
               0755);
  json target = fixture_json("oci/target.json");
  for (const char* const key : {"policies", "accept", "pins"}) target.erase(key);
  target["files"] = {kPolicyFile};
  target["stop"] = sys::split(program + " delete --force {instance}");
  return {generator.container(fixture_json("oci/config.json"), real_root).dump(), target};
}

// The template, with another domain.
Sandbox under_libvirt(Generator& generator, const Folder& folder) {
  const Path origin = "products/libvirt";
  folder.write("setup", fixture_text(origin / "setup"), 0755);
  const std::string domain = generator.domain(fixture_text(origin / "domain.xml"));
  folder.write("domain.xml", domain);
  json target = fixture_json(origin / "target.json");
  // With no firewall, only the domain keeps packets in.
  folder.write("firewall.nft", "");
  target["network"] = "none";
  if (!domain.contains("<interface")) target["guest"] = {{"config", {"domain.xml"}}};
  return {domain, target};
}

Sandbox generate(const std::string& consumer, const Plan& plan, unsigned seed,
                 const Folder& folder) {
  Generator generator(seed);
  if (consumer == "runc" || consumer == "crun")
    return under_runtime(consumer, plan.lab == model::LabKind::vm, generator, folder);
  if (consumer == "libvirt") return under_libvirt(generator, folder);
  const std::map<std::string, std::string> lines{
      {"docker", "docker run --network none --security-opt seccomp=policy IMAGE"},
      {"containerd", "ctr run --seccomp --seccomp-profile policy IMAGE"}};
  return {generator.profile().dump(), {{"launch", sys::split(lines.at(consumer))}}};
}

// A flood is judged against the limits that a target states, which these do not.
Strings asserted_blocked(const std::string& text, const std::string& consumer) {
  const auto file = policy::parse_policy(text, "policy", vectors::requirements(),
                                         sys::from_name<Runtime>(consumer));
  EXPECT_TRUE(file) << file.error().message << "\n" << text;
  Strings ids;
  for (const policy::Finding& finding : file ? file->findings : std::vector<policy::Finding>()) {
    if (finding.verdict == Verdict::blocked && !finding.id.starts_with("flood."))
      ids.push_back(finding.id);
  }
  return ids;
}

// The number of rows that are blocked live as well.
std::size_t compare(const Strings& asserted, const model::Report& live) {
  std::size_t agreed = 0;
  for (const model::Row& row : live.rows) {
    if (!std::ranges::contains(asserted, row.id)) continue;
    EXPECT_NE(row.verdict, Verdict::open) << row.id << ": " << row.attempt << "; " << row.witness;
    agreed += row.verdict == Verdict::blocked ? 1 : 0;
  }
  return agreed;
}

std::string why_none(const model::Report& live) {
  const auto failed = std::ranges::find(live.rows, Verdict::error, &model::Row::verdict);
  return sys::join(live.problems, "; ") + (failed == live.rows.end() ? "" : failed->reason);
}

void check(const std::string& consumer, const Plan& plan) {
  const std::vector<Folder> folders(plan.seeds);
  Strings policies;
  std::vector<run::Request> requests;
  for (const Folder& folder : folders) {
    const Sandbox sandbox = generate(consumer, plan, plan.first_seed + policies.size(), folder);
    folder.write(kPolicyFile, policies.emplace_back(sandbox.policy));
    std::filesystem::permissions(folder.path(), std::filesystem::perms(0755));
    const auto target =
        target::load(folder.write("target.json", sandbox.target.dump()), vectors::vocabulary());
    ASSERT_TRUE(target) << target.error().message;
    requests.push_back(
        {.target = *target,
         .lab_options = {.tier = consumer == "libvirt" ? model::Tier::kvm : model::Tier::kvm_free,
                         .lab = plan.lab,
                         .timeout = std::chrono::minutes(15)},
         .only = asserted_blocked(sandbox.policy, consumer),
         .pins = false});
    // No scope at all would be the whole catalogue.
    if (requests.back().only.empty()) requests.back().only = {"kernel.none"};
  }
  const std::vector<model::Report> reports = run::run(requests);
  std::size_t rows = 0;
  unsigned compared = 0;
  for (unsigned i = 0; i < plan.seeds; ++i) {
    const std::string name = std::format("{}, seed {}", consumer, plan.first_seed + i);
    SCOPED_TRACE(name + ": " + policies[i]);
    const std::size_t agreed = compare(requests[i].only, reports[i]);
    if (agreed == 0)
      std::cout << std::format("{}: no row to compare. {}\n", name, why_none(reports[i]));
    rows += agreed;
    compared += agreed == 0 ? 0 : 1;
  }
  std::cout << std::format("{}: {} rows of {} policies, out of {}, are blocked both ways\n",
                           consumer, rows, compared, plan.seeds);
  EXPECT_GT(compared * 2, plan.seeds);
}

TEST(Agreement, NoAssertedBlockedIsOpenLive) {
  const Plan plan = read_plan();
  for (const std::string& consumer : plan.consumers) check(consumer, plan);
}

}  // namespace
}  // namespace esc::tests
