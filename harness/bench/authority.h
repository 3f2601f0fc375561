// The lab's own certificate authority. Its key is made for one run and never written down.
#pragma once

#include "harness/bench/bench.h"

struct ssl_ctx_st;

namespace esc::bench {

// A service of the bench. It writes its certificate to {ca_file}, the lab's only trust anchor.
class Authority {
 public:
  explicit Authority(Bench& bench) : bench_(bench) {}
  Status start();

  // For a TLS server that answers to any name in or one level beneath the lab's domains, and
  // to the names that the target allows.
  ssl_ctx_st* server() const { return server_.get(); }

  // The first bytes of a TLS connection to `name`, with `nonce` in them in the clear. With these
  // the probe passes a filter that reads server names, and needs no TLS of its own.
  Result<std::string> client_hello(const std::string& name, const std::string& nonce) const;

 private:
  Bench& bench_;
  std::shared_ptr<ssl_ctx_st> server_;
  std::shared_ptr<ssl_ctx_st> client_;
};

}  // namespace esc::bench
