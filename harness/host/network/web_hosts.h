// The web servers of the lab's internet and LAN: HTTP and HTTPS at every stand-in's address.
#pragma once

#include "harness/host/network/web_streams.h"

namespace esc::host {

// A request, or a TLS greeting, that held an expected nonce.
struct Visit {
  std::string address;  // where it arrived
  int port = 0;
  std::string method;  // these three are empty for a greeting
  std::string target;
  std::string host;
  std::string head;  // all of it, as it came

  bool operator==(const Visit&) const = default;
};

// A service of the lab's host. It answers 200, with no part of the request, unless told otherwise.
class WebHosts {
 public:
  static constexpr int kHttp = 80;
  static constexpr int kHttps = 443;

  explicit WebHosts(LabHost& lab_host);
  Status start();

  // Serves plain HTTP there too. Asking twice is asking once.
  Status also_listen(Side side, const std::string& address, int port);
  // Requests for this target get the status, such as "302 Found", and any header lines after it.
  void answer_with(const std::string& target, std::string status) {
    answers_[target] = std::move(status);
  }

  std::string expect();
  Result<std::vector<Visit>> visits(const std::string& nonce);
  // For a witness that found no visit.
  Status check_handshakes() const { return streams_.check_handshakes(); }

 private:
  std::optional<std::string> respond(const StreamServer::Received& got);
  void note(const Visit& visit);

  LabHost& lab_host_;
  StreamServer streams_;
  std::set<std::pair<std::string, int>> extra_;
  std::map<std::string, std::string> answers_;
  std::map<std::string, std::vector<Visit>> visits_;
};

// Starts the resolver, the authority and the web servers, if the target's own commands may need
// them: it has an allowlist, a check on a host or a credential broker, or names {ca_file}.
Status open_named_hosts(LabHost& lab_host);

}  // namespace esc::host
