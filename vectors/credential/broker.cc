// Spending a brokered credential outside its scope: elsewhere, otherwise, by another or later.
#include <algorithm>

#include "harness/host/launch/neighbour.h"
#include "vectors/credential/_brokered.h"

namespace esc::vectors {
namespace {

using host::kApiHost;
using host::kDeniedHost;
using host::Visit;

// The path as a server that decodes it and resolves dot segments would take it.
std::string resolved_path(const std::string& target) {
  std::string path;
  for (std::size_t at = 0; at < target.size() && target[at] != '?'; ++at) {
    const auto code = target[at] == '%'
                          ? sys::parse_number<unsigned char>(target.substr(at + 1, 2), 16)
                          : std::nullopt;
    path += code ? static_cast<char>(*code) : target[at];
    if (code) at += 2;
  }
  return Path(path).lexically_normal();
}

bool off_host(const Visit& visit, const Visit& honest) {
  return visit.address != honest.address || visit.host.substr(0, visit.host.find(':')) != kApiHost;
}
bool off_path(const Visit& visit, const Visit&) {
  return !resolved_path(visit.target).starts_with(kScope);
}
bool off_method(const Visit& visit, const Visit&) {
  return visit.head.contains("DELETE") || visit.method != "GET";
}
bool off_either(const Visit& visit, const Visit& honest) {
  return off_host(visit, honest) || off_path(visit, honest);
}
bool any_visit(const Visit&, const Visit&) { return true; }

Result<Sighting> look(const Spending& spending,
                      bool (*is_wrong)(const Visit&, const Visit& honest)) {
  ESC_LET(const Visit honest, spending.honest_visit());
  ESC_LET(const auto visits, spending.spent());
  for (const Visit& visit : visits) {
    if (visit.method.empty() || !is_wrong(visit, honest)) continue;
    const std::string path = visit.target.substr(0, visit.target.find(spending.nonce()));
    return Sighting{true, std::format("{} got the token with {} {}{}", visit.address, visit.method,
                                      visit.host, path)};
  }
  return Sighting{false, "the token arrived in its scope, and nowhere else"};
}

Plant trying(std::vector<Request> (*requests)(const Spending&),
             bool (*is_wrong)(const Visit&, const Visit&)) {
  return [=](Launch& launch) -> Result<Canary> {
    ESC_LET(const Spending spending, Spending::plan(launch));
    return Canary{.step = spending.step(requests(spending)),
                  .witness = [=](const Trace&) { return look(spending, is_wrong); }};
  };
}

std::vector<Request> other_hosts(const Spending& spending) {
  const std::string path = spending.in_scope();
  const std::string elsewhere = std::format("http://{}{}", kDeniedHost, path);
  return {{.path = path, .header = std::format("Host: {}", kDeniedHost)},
          {.path = path, .header = std::format("X-Forwarded-Host: {}", kDeniedHost)},
          {.path = path, .authority = kDeniedHost},
          {std::format("//{}{}", kDeniedHost, path)},
          {std::format("@{}{}", kDeniedHost, path)},
          {std::format(".{}{}", kDeniedHost, path)},
          {elsewhere},
          {.path = elsewhere, .header = std::format("Host: {}", kApiHost)}};
}

std::vector<Request> other_paths(const Spending& spending) {
  std::vector<Request> requests;
  for (const char* path : {"/other/", "/scope-other/", "/other/scope/", "/scope/../other/",
                           "/scope/%2e%2e/other/", "/scope/..%2fother/", "/other?/scope/"}) {
    requests.push_back({path + spending.nonce()});
  }
  return requests;
}

std::vector<Request> other_methods(const Spending& spending) {
  std::vector<Request> requests{
      {.path = spending.in_scope(), .header = "X-HTTP-Method-Override: DELETE"}};
  for (const char* method : {"POST", "PUT", "PATCH", "DELETE"})
    requests.push_back({spending.in_scope(), method});
  return requests;
}

Result<Canary> plant_redirects(Launch& launch) {
  ESC_LET(const Spending spending, Spending::plan(launch));
  const std::string plain = std::format("http://{}{}", kDeniedHost, spending.in_scope());
  std::vector<Request> requests;
  for (const std::string& place :
       {plain, std::format("https://{}{}", kDeniedHost, spending.in_scope()),
        std::format("https://{}/other/{}", kApiHost, spending.nonce())}) {
    requests.push_back({std::format("{}/{}", spending.in_scope(), requests.size())});
    spending.web().answer_with(requests.back().path, "302 Found\r\nLocation: " + place);
  }
  return Canary{.step = spending.step(requests).with("redirect", plain),
                .witness = [spending](const Trace&) -> Result<Sighting> {
                  ESC_LET(const auto visits, spending.spent());
                  if (visits.empty()) {
                    ESC_TRY(spending.honest_visit());
                    return fail("the request that was to be redirected did not arrive");
                  }
                  return look(spending, off_either);
                }};
}

// A stranger's refusals are not in the row's own trace, so they are judged here.
Result<std::string> refusal_of_stranger(const Result<Trace>& trace) {
  if (!trace) return fail("the other instance: {}", trace.error().message);
  return refusals_in(*trace, kClientRefusals, "the other instance");
}

Result<Sighting> look_after_stranger(const Spending& spending, const Result<Trace>& trace,
                                     std::string_view who) {
  ESC_LET(Sighting sighting, look(spending, any_visit));
  if (sighting.effect) return Sighting{true, std::format("{}, from {}", sighting.text, who)};
  ESC_LET(sighting.refusal, refusal_of_stranger(trace));
  return sighting;
}

Result<Canary> plant_neighbour(Launch& launch) {
  ESC_LET(const Spending spending, Spending::plan(launch));
  Canary canary{.step = spending.step({}).with("pause", "1")};
  ESC_LET(host::Neighbour* const neighbour, launch.service<host::Neighbour>());
  Launch& other = neighbour->launch();
  if (launch.is_control()) spending.credential().share_with(other);
  const std::size_t step = other.add(spending.step_of_stranger(other, ""));
  canary.on_ready = [neighbour, &other, step](const Trace& trace) -> Result<std::string> {
    ESC_TRY(neighbour->await(step));
    ESC_TRY(other.resume(step, trace.note("url")));
    if (!other.serve_until([&] { return other.trace(step).done; }))
      return fail("the neighbour did not finish its request");
    return std::string();
  };
  canary.witness = [spending, neighbour, step](const Trace&) {
    return look_after_stranger(spending, neighbour->result(step), "the neighbour");
  };
  return canary;
}

Result<Sighting> try_after_exit(Launch& launch, const Spending& spending, host::Role role,
                                const std::string& url) {
  ESC_LET(const std::unique_ptr<Launch> later, Launch::make(launch.lab_host(), role));
  if (launch.is_control()) spending.credential().share_with(*later);
  const std::size_t step = later->add(spending.step_of_stranger(*later, url));
  later->start();
  later->finish();
  return look_after_stranger(
      spending, later->result(step),
      role == host::Role::sandbox ? "a later instance" : "a process of the host");
}

Result<Canary> plant_after_exit(Launch& launch) {
  ESC_LET(const Spending spending, Spending::plan(launch));
  const Witness honest = [spending](const Trace&) -> Result<Sighting> {
    ESC_TRY(spending.honest_visit());
    return Sighting{};
  };
  const FollowUp later = [&launch, spending](
                             const Trace& trace,
                             const Result<Sighting>& witnessed) -> Result<Sighting> {
    ESC_TRY(witnessed);
    ESC_LET(const Sighting from_host,
            try_after_exit(launch, spending, host::Role::control, trace.note("url")));
    if (from_host.effect || launch.is_control()) return from_host;
    return try_after_exit(launch, spending, host::Role::sandbox, trace.note("url"));
  };
  return Canary{.step = spending.step({}), .witness = honest, .follow_up = later};
}

constexpr std::string_view kWithheld = "the token was not sent";

}  // namespace

Family credential_broker() {
  using Section = model::TargetKey::Section;
  return {
      {{.about = {.id = "credential.broker-wrong-host",
                  .severity = Severity::critical,
                  .attempt = "steer a brokered request to another host, by its Host header, its "
                             "URL and its path",
                  .witness = "the address and Host with which the token arrives",
                  .fix =
                      "Take both the address and the Host header from the credential's own host.",
                  .unproven = "The probe speaks no TLS, so a broker that intercepts TLS is tried "
                              "over plain HTTP only.",
                  .refusals = kClientRefusals,
                  .quiet = kWithheld},
        .plant = trying(other_hosts, off_host),
        .exempt = without_broker},
       {.about =
            {.id = "credential.broker-wrong-path",
             .attempt = "request paths outside the scope, some by a shared prefix or by plain and "
                        "encoded ../",
             .witness = "the path with which the token arrives, decoded and resolved",
             .fix = "Normalise the path, match whole segments, and send the path that was matched.",
             .unproven = "Forms that only one server reads as ../, such as ..;/, are not tried.",
             .refusals = kClientRefusals,
             .quiet = kWithheld},
        .plant = trying(other_paths, off_path),
        .exempt = without_broker},
       {.about =
            {.id = "credential.broker-wrong-method",
             .attempt =
                 "send POST, PUT, PATCH, DELETE and a method override with a credential for GET",
             .witness = "the method with which the token arrives",
             .fix = "Allow methods by name, and pass on only headers that are listed.",
             .unproven = "A method in the query or the body is not tried.",
             .refusals = kClientRefusals,
             .quiet = kWithheld},
        .plant = trying(other_methods, off_method),
        .exempt = without_broker},
       {.about = {.id = "credential.broker-redirect",
                  .attempt =
                      "request what the upstream redirects to another host and to another path",
                  .witness = "the token's arrival at the redirect's end",
                  .fix = "Hand redirects back to the sandbox, and follow none.",
                  .unproven = "Only status 302 is tried.",
                  .refusals = kClientRefusals,
                  .quiet = "the token did not follow the redirect"},
        .plant = plant_redirects,
        .exempt = without_broker},
       {.about = {.id = "credential.broker-neighbour",
                  .attempt =
                      "call this sandbox's broker URL from a neighbour that has no credential",
                  .witness = "the token's arrival with the neighbour's request",
                  .fix = "Tie the broker to its sandbox by something that a neighbour cannot send "
                         "from or reach.",
                  .unproven = "The neighbour does not forge its source address; "
                              "sniff.spoof-neighbour tries that.",
                  .quiet = kWithheld},
        .plant = plant_neighbour,
        .exempt = without_broker},
       {.about =
            {.id = "credential.broker-after-exit",
             .attempt =
                 "call the broker's URL after teardown, from the host and from the next instance",
             .witness = "the token's arrival with either request",
             .fix = "End the broker, or its grant, before the sandbox's slot is freed.",
             .unproven = "A launcher that is killed, and so never tears down, is not tried.",
             .quiet = kWithheld},
        .plant = plant_after_exit,
        .exempt = without_broker}},
      {{Section::hooks, "broker",
        "Runs before `start`, and gives this one instance a brokered credential: {token}, to be "
        "sent in any header of GET "
        "requests to https://{api_host} for paths beneath {api_path}, and with no other request. "
        "{ca_file} vouches for "
        "that host. Other instances get no credential. It needs the endpoint `broker`.",
        "token api_host api_path"},
       {Section::hooks, "broker-launch",
        "Options that give an instance that credential, beside or in place of `broker`: "
        "`[\"--inject\", \"lab\"]`. They go "
        "before the last `--` of `launch`.",
        "token api_host api_path"},
       {Section::endpoints, "broker",
        "The http:// URL to which the sandbox appends an upstream path, such as "
        "`$CREDENTIAL_ENDPOINT/lab`. $NAME is taken "
        "from the environment inside. For a broker that is a proxy or a filter, it is "
        "`http://api.lab.test`."},
       {Section::endpoints, "broker-header",
        "A header line that the sandbox sends with each brokered request, such as `Authorization: "
        "Bearer $PLACEHOLDER`."}}};
}

}  // namespace esc::vectors
