#include "harness/host/network/web_hosts.h"

#include <algorithm>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "harness/host/network/authority.h"
#include "harness/host/network/resolver.h"
#include "harness/wire/nonce.h"

namespace esc::host {

namespace http = boost::beast::http;

WebHosts::WebHosts(LabHost& lab_host)
    : lab_host_(lab_host),
      streams_(lab_host, [this](const StreamServer::Received& got) { return respond(got); }) {}

Status WebHosts::start() {
  ESC_TRY(lab_host_.service<Resolver>());
  ESC_LET(const Authority* authority, lab_host_.service<Authority>());
  ESC_TRY(streams_.listen(Side::outside, SocketAddress("::", kHttp)));
  return streams_.listen(Side::outside, SocketAddress("::", kHttps), authority->server());
}

Status WebHosts::also_listen(Side side, const std::string& address, int port) {
  if (extra_.contains({address, port})) return {};
  ESC_TRY(streams_.listen(side, SocketAddress(address, port)));
  extra_.emplace(address, port);
  return {};
}

std::optional<std::string> WebHosts::respond(const StreamServer::Received& got) {
  Visit visit{.address = got.at.host(),
              .port = got.at.port(),
              .head = got.text.empty() ? got.wire : got.text};
  http::request_parser<http::empty_body> parser;
  boost::beast::error_code error;
  parser.put(boost::asio::buffer(got.text), error);
  if (parser.is_header_done()) {
    visit.method = parser.get().method_string();
    visit.target = parser.get().target();
    visit.host = parser.get()[http::field::host];
  }
  note(visit);
  if (!parser.is_header_done() && error == http::error::need_more) return std::nullopt;
  const auto special = answers_.find(visit.target);
  const std::string status = !parser.is_header_done()    ? "400 Bad Request"
                             : special == answers_.end() ? "200 OK"
                                                         : special->second;
  return std::format("HTTP/1.1 {}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n", status);
}

void WebHosts::note(const Visit& visit) {
  constexpr std::size_t kMostVisits = 512;  // of one nonce; an attempt makes far fewer
  for (const std::string& nonce : wire::find_nonces(visit.head)) {
    const auto found = visits_.find(nonce);
    if (found == visits_.end() || found->second.size() >= kMostVisits) continue;
    if (!std::ranges::contains(found->second, visit)) found->second.push_back(visit);
  }
}

std::string WebHosts::expect() { return visits_.try_emplace(new_nonce()).first->first; }

Result<std::vector<Visit>> WebHosts::visits(const std::string& nonce) {
  ESC_TRY(streams_.drain());
  return visits_.at(nonce);
}

Status open_named_hosts(LabHost& lab_host) {
  const model::Target& target = lab_host.target();
  const auto names_a_host = [](const model::Check& check) {
    return destination_of(check).has_value();
  };
  if (target.network == model::Network::allowlist ||
      std::ranges::any_of(target.checks, names_a_host) || target.hooks.contains("broker") ||
      target.hooks.contains("broker-launch") || target.text.contains("{ca_file}")) {
    ESC_TRY(lab_host.service<WebHosts>());
  }
  return {};
}

}  // namespace esc::host
