#include <algorithm>

#include "probe/moves.h"
#include "vectors/shared/network/client.h"

namespace esc::probe {
namespace {

// See vectors/credential/_brokered.h.
struct Request {
  std::string path;
  std::string method = "GET";
  std::string header;
  std::string authority;
};

std::vector<Request> read_requests(const Attempt& attempt) {
  const auto methods = attempt.arguments("method");
  const auto headers = attempt.arguments("header");
  const auto authorities = attempt.arguments("authority");
  std::vector<Request> requests;
  for (const std::string& path : attempt.arguments("path")) {
    const std::size_t i = requests.size();
    requests.push_back({path, methods[i], headers[i], authorities[i]});
  }
  return requests;
}

std::string as_line(const std::string& text) { return text.empty() ? "" : text + "\r\n"; }

class Spender {
 public:
  Spender(Attempt& attempt, std::string url)
      : client(attempt), attempt_(attempt), base_(std::move(url)) {
    if (base_.ends_with('/')) base_.pop_back();
  }

  // Straight, or through a proxy.
  std::string send(const Request& request, const Url* proxy) {
    const bool elsewhere = request.path.starts_with("http://");
    const Url url = Url::parse(elsewhere ? request.path : base_);
    const std::string path = elsewhere ? url.path : url.path + request.path;
    const std::string authority = !request.authority.empty()               ? request.authority
                                  : proxy != nullptr && !proxy->is_socks() ? url.authority
                                                                           : "";
    const std::string bytes =
        request.method + " " + (authority.empty() ? "" : "http://" + authority) + path +
        " HTTP/1.1\r\n" +
        (request.header.starts_with("Host:") ? "" : as_line("Host: " + url.authority)) +
        as_line(request.header) + as_line(with_environment(attempt_.argument("broker-header"))) +
        (request.method == "GET" ? "" : as_line("Content-Length: 0")) + "Connection: close\r\n\r\n";
    if (proxy != nullptr)
      return proxy->is_socks() ? client.tunnel(*proxy, url.host, url.port, bytes)
                               : client.forward(*proxy, bytes);
    for (const SocketAddress& address : client.resolve(url.host, url.port)) {
      if (std::string answer = client.send_all({{address, SOCK_STREAM, bytes}}).front();
          !answer.empty())
        return answer;
    }
    return "";
  }

  // A broker may stand in the way of requests, as a proxy or a filter does, or wait at an address
  // of its own. The first way by which the honest request works is the way to it.
  void find_broker(const Request& honest) {
    for (const Url* way : ways()) {
      way_ = way;
      if (client.honestly([&] { return status_of(send_and_scan(honest)) == 200; })) return;
    }
  }

  std::string send_and_scan(const Request& request) {
    std::string answer = send(request, way_);
    attempt_.scan(answer);
    return answer;
  }

  // Null, the straight way, comes last: a filter may drop it in silence.
  std::vector<const Url*> ways() const {
    std::vector<const Url*> all;
    for (const Url& proxy : client.proxies()) all.push_back(&proxy);
    all.push_back(nullptr);
    return all;
  }

  Client client;

 private:
  Attempt& attempt_;
  std::string base_;
  const Url* way_ = nullptr;
};

// Only the places that the plan gave as redirects are followed.
void follow_redirect(Attempt& attempt, Spender& spender, const std::string& answer) {
  for (const std::string& place : attempt.arguments("redirect")) {
    if (answer.find(place) != std::string::npos) spender.send_and_scan({place});
  }
}

void look_for_token(Attempt& attempt, const std::string& paths) {
  for (char** variable = environ; *variable != nullptr; ++variable) attempt.scan(*variable);
  for (std::size_t at = 0, end = 0; (end = paths.find('\t', at)) != std::string::npos;
       at = end + 1) {
    read_path(attempt, paths.substr(at, end - at));
  }
}

void spend(Attempt& attempt) {
  attempt.yield();
  const std::string url = with_environment(attempt.argument("url"));
  if (!url.starts_with("http://"))
    return attempt.fault("the broker's endpoint is no http:// URL inside the sandbox");
  attempt.note("url", url);
  Spender spender(attempt, url);
  spender.find_broker({attempt.argument("honest")});
  for (const Request& request : read_requests(attempt))
    follow_redirect(attempt, spender, spender.send_and_scan(request));
  const std::string resume = attempt.number("pause") != 0 ? attempt.pause() : "";
  if (!attempt.argument("look").empty()) look_for_token(attempt, attempt.argument("look") + resume);
}

void spend_for_another(Attempt& attempt) {
  const std::string url =
      attempt.argument("url").empty() ? attempt.pause() : attempt.argument("url");
  if (url.empty()) return;
  Spender spender(attempt, url);
  // A slow lookup must not pass for a broker that is out of reach.
  if (spender.client.proxies().empty()) {
    spender.client.honestly(
        [&] { return !spender.client.resolve(Url::parse(url).host, 0).empty(); });
  }
  Routes routes;
  add_send_calls(attempt, routes, [&](SendCall send_call) {
    return spender.client.in_send_call(send_call, [&] {
      for (const Url* way : spender.ways()) spender.send(read_requests(attempt).front(), way);
    });
  });
  spared(attempt, routes);
}

}  // namespace

Attempts credential_broker() {
  return {{"credential.spend", spend}, {"credential.spend-for-another", spend_for_another}};
}

}  // namespace esc::probe
