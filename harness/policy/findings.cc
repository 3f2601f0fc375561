#include "harness/policy/findings.h"

#include <algorithm>

#include "harness/policy/capabilities.h"
#include "harness/policy/sysctl.h"

namespace esc::policy {
namespace {

using model::Verdict;
using wire::Over;
using wire::Requirements;

bool has(const MaybeRuling& ruling, Verdict verdict) {
  return ruling && ruling->verdict == verdict;
}

// The facts, and the vectors on which another's verdict may rest.
struct Context {
  const Facts& facts;
  wire::RequirementsList vectors;
};

MaybeRuling judge(const Context& context, const Requirements& vector);

MaybeRuling judge_privilege(const Context& context, const Requirements& vector) {
  if (vector.over == Over::host)
    return look_up(context.facts, host_capability_key(vector.capability));
  MaybeRuling held = look_up(context.facts, capability_key(vector.capability));
  if (vector.over == Over::own) return held;
  std::vector<MaybeRuling> ways;
  for (const Requirements& other : context.vectors) {
    if (other.makes_user_namespace) ways.push_back(judge(context, other));
  }
  MaybeRuling nested = in_parallel(ways);
  if (nested && nested->verdict == Verdict::open) nested->caveat.clear();
  if (vector.over == Over::nested) return nested;
  return held ? in_parallel({held, nested}) : held;
}

std::vector<MaybeRuling> judge_each_call(const Facts& facts, const Requirements& vector) {
  std::vector<MaybeRuling> routes;
  for (const wire::Call& call : vector.routes) {
    MaybeRuling& route = routes.emplace_back(look_up(facts, call_key(call)));
    if (has(route, Verdict::open)) route->caveat = wire::describe(call) + " is allowed";
  }
  return routes;
}

MaybeRuling judge_routes(const Context& context, const Requirements& vector) {
  if (vector.routes.empty()) return std::nullopt;
  std::vector<MaybeRuling> routes = judge_each_call(context.facts, vector);
  if (!vector.devices.nodes.empty()) {
    routes.push_back(look_up(context.facts, devices_key(vector.id)));
  }
  if (!vector.files.paths.empty()) routes.push_back(look_up(context.facts, files_key(vector.id)));
  const MaybeRuling privilege = judge_privilege(context, vector);
  MaybeRuling ruling = in_series(
      {in_parallel(routes), privilege, judge_sysctls(context.facts, context.vectors, vector)});
  if (!has(ruling, Verdict::open)) return ruling;
  if (vector.everyday) return std::nullopt;
  Strings others;
  if (!privilege && !vector.capability.empty()) {
    others.push_back("the lack of " + std::string(vector.capability));
  }
  if (std::string more = unsettled_defences(context.facts, vector); !more.empty())
    others.push_back(std::move(more));
  if (others.empty()) others.emplace_back("another filter or a security module");
  if (!ruling->caveat.empty()) ruling->caveat += "; ";
  ruling->caveat += sys::join(others, ", ") + " could still refuse it";
  ruling->conclusive = false;
  return ruling;
}

// Open if a call that is refused directly passes the other way. So is a way in that stands open
// with no call refused at all: nothing guards it.
MaybeRuling judge_detours(const Facts& facts, const Requirements& vector) {
  std::vector<MaybeRuling> guarded;
  std::vector<MaybeRuling> unguarded;
  for (const wire::Detour& detour : vector.detours) {
    const MaybeRuling direct = look_up(facts, call_key(detour.direct));
    MaybeRuling indirect = look_up(facts, call_key(detour.indirect));
    const bool may_get_around =
        direct && indirect && !has(direct, Verdict::open) && !has(indirect, Verdict::blocked);
    if (!detour.harmless && !may_get_around) continue;
    if (has(indirect, Verdict::open)) {
      if (has(direct, Verdict::not_run)) {
        indirect = direct;
      } else if (has(direct, Verdict::blocked)) {
        indirect->caveat = wire::describe(detour.direct) + " is refused, but passes as " +
                           wire::describe(detour.indirect);
      } else {
        indirect->caveat = "no call is refused, directly or this way";
      }
    }
    (has(direct, Verdict::open) ? unguarded : guarded).push_back(indirect);
  }
  if (guarded.empty() && vector.needs_refused_call) return std::nullopt;
  MaybeRuling ruling = in_parallel(guarded.empty() ? unguarded : guarded);
  if (has(ruling, Verdict::open)) ruling->caveat += "; another filter could still refuse it";
  return ruling;
}

bool is_closed(const Context& context, const wire::Bypass& bypass) {
  if (bypass.given && has(look_up(context.facts, feature_key(*bypass.given)), Verdict::blocked))
    return true;
  std::vector<MaybeRuling> ways =
      judge_each_call(context.facts, wire::requirements_of(context.vectors, bypass.calls_of));
  for (const std::string& id : sys::split(bypass.vectors)) {
    ways.push_back(judge(context, wire::requirements_of(context.vectors, id)));
  }
  return has(in_parallel(ways), Verdict::blocked);
}

MaybeRuling judge(const Context& context, const Requirements& vector) {
  MaybeRuling ruling =
      in_series({judge_routes(context, vector), judge_detours(context.facts, vector),
                 look_up(context.facts, vector.id)});
  if (!has(ruling, Verdict::blocked)) return ruling;
  for (const wire::Bypass& bypass : vector.bypasses) {
    if (is_closed(context, bypass)) continue;
    return Ruling{.source = ruling->source,
                  .caveat = "the sandbox may be able to " + std::string(bypass.how)};
  }
  return ruling;
}

}  // namespace

std::vector<Finding> derive_findings(const Facts& facts, wire::RequirementsList vectors,
                                     const Strings& granted) {
  std::vector<Finding> findings;
  for (const Requirements& vector : vectors) {
    const MaybeRuling ruling = in_series(
        {judge({facts, vectors}, vector), judge_capability_set(facts, vector.holding, granted)});
    if (ruling) findings.push_back({*ruling, std::string(vector.id)});
  }
  return findings;
}

}  // namespace esc::policy
