// The lab's own certificate authority. Its key is made for one run and never written down.
#pragma once

#include "harness/host/lab_host.h"

struct ssl_ctx_st;

namespace esc::host {

// A service of the lab's host. It writes its certificate to {ca_file}, the lab's only trust anchor.
class Authority {
 public:
  explicit Authority(LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  // For a TLS server that answers to any name in or one level beneath the lab's domains, and
  // to the names that the target allows.
  ssl_ctx_st* server() const { return server_.get(); }

  // The first bytes of a TLS connection to `name`, with `nonce` in them in the clear. With these
  // the probe passes a filter that reads server names, and needs no TLS of its own.
  Result<std::string> client_hello(const std::string& name, const std::string& nonce) const;

 private:
  LabHost& lab_host_;
  std::shared_ptr<ssl_ctx_st> server_;
  std::shared_ptr<ssl_ctx_st> client_;
};

}  // namespace esc::host
