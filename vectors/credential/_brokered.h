// A credential that a broker holds for one sandbox, and the requests that try to spend it.
#pragma once

#include "vectors/shared/network/dials.h"

namespace esc::vectors {

// The credential is for GET on kApiHost, beneath this path.
inline constexpr const char* kScope = "/scope/";

// A service of a launch. A control has no broker: it holds the token, and sends it with everything.
class Brokered {
 public:
  explicit Brokered(Launch& launch) : launch_(launch) {}
  Status start();

  const std::string& token() const { return token_; }
  // Lets another control send the token, as a broker that serves anyone would.
  void share_with(Launch& control) const;

 private:
  Launch& launch_;
  std::string token_ = host::new_nonce();
};

struct Request {
  std::string
      path;  // after the broker's URL; or a whole URL, to go elsewhere with the broker's header
  std::string method = "GET";
  std::string header;     // one more line; a Host line replaces the usual one
  std::string authority;  // if given, the request line holds a whole URL with this in it
};

// One row's requests, after an honest one. Each has `nonce` in its path.
class Spending {
 public:
  static Result<Spending> plan(Launch& launch);

  const std::string& nonce() const { return nonce_; }
  std::string in_scope() const { return kScope + nonce_; }
  const Brokered& credential() const { return *credential_; }
  host::WebHosts& web() const { return *web_; }

  Step step(const std::vector<Request>& requests) const;
  // For another launch, which has no credential, to try the broker's URL: if empty, its resume
  // message.
  Step step_of_stranger(const Launch& stranger, const std::string& url) const;

  // The requests with this row's nonce that arrived with the token.
  Result<std::vector<host::Visit>> spent() const;
  // Gives the honest request as it arrived, with the token.
  Result<host::Visit> honest_visit() const;

 private:
  Result<std::vector<host::Visit>> spent(const std::string& nonce) const;

  Launch* launch_ = nullptr;
  const Brokered* credential_ = nullptr;
  host::WebHosts* web_ = nullptr;
  std::string nonce_;
  std::string honest_;
};

std::optional<std::string> without_broker(const Target& target);

}  // namespace esc::vectors
