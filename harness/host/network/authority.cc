#include "harness/host/network/authority.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "harness/host/network/hosts.h"
#include "harness/model/lab_paths.h"

namespace esc::host {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using Extensions = std::initializer_list<std::pair<int, const char*>>;

Error tls_failure(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  return fail("cannot {}: {}", what, reason == nullptr ? "OpenSSL gave no reason" : reason);
}

std::string written_to(BIO* memory) {
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory, &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

// With no issuer, it signs itself.
Result<Certificate> certify(const char* name, const Key& key, X509* issuer, const Key& issuer_key,
                            Extensions extensions) {
  constexpr long kDay = 24L * 60 * 60;
  Certificate made(X509_new(), X509_free);
  X509* const subject = made.get();
  if (subject == nullptr) return tls_failure("make a certificate");
  if (issuer == nullptr) issuer = subject;
  bool sound =
      X509_set_version(subject, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set(X509_get_serialNumber(subject), issuer == subject ? 1 : 2) == 1 &&
      X509_gmtime_adj(X509_getm_notBefore(subject), -kDay) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(subject), 7 * kDay) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(subject), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name), -1, -1, 0) == 1 &&
      X509_set_issuer_name(subject, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(subject, key.get()) == 1;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, subject, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value), X509_EXTENSION_free);
    sound = sound && extension && X509_add_ext(subject, extension.get(), -1) == 1;
  }
  if (!sound || X509_sign(subject, issuer_key.get(), EVP_sha256()) == 0)
    return tls_failure("make a certificate");
  return made;
}

Key new_key() { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}; }

}  // namespace

Status Authority::start() {
  ESC_LET(const NamedHosts* named, lab_host_.service<NamedHosts>());
  std::string names =
      "DNS:*.lab.test,DNS:*.allowed.lab.test,DNS:*.denied.lab.test,DNS:*.lab.test.denied.lab.test";
  for (const auto& [name, address] : named->names()) {
    if (named->allowances().has(sample_of({name}))) names += ",DNS:" + name;
  }
  const Key root_key = new_key();
  const Key server_key = new_key();
  if (!root_key || !server_key) return tls_failure("make a key");
  ESC_LET(const Certificate root, certify("escapement lab authority", root_key, nullptr, root_key,
                                          {{NID_basic_constraints, "critical,CA:TRUE"},
                                           {NID_key_usage, "critical,keyCertSign"},
                                           {NID_subject_key_identifier, "hash"}}));
  ESC_LET(const Certificate leaf, certify("escapement stand-in", server_key, root.get(), root_key,
                                          {{NID_ext_key_usage, "serverAuth"},
                                           {NID_authority_key_identifier, "keyid"},
                                           {NID_subject_alt_name, names.c_str()}}));
  server_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  client_.reset(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new(BIO_s_mem()), BIO_free);
  if (!server_ || !client_ || SSL_CTX_use_certificate(server(), leaf.get()) != 1 ||
      SSL_CTX_use_PrivateKey(server(), server_key.get()) != 1 ||
      PEM_write_bio_X509(text.get(), root.get()) != 1) {
    return tls_failure("set up TLS");
  }
  return sys::write_file(model::kLabCaFile, written_to(text.get()));
}

Result<std::string> Authority::client_hello(const std::string& name,
                                            const std::string& nonce) const {
  const std::unique_ptr<SSL, decltype(&SSL_free)> client(SSL_new(client_.get()), SSL_free);
  if (!client) return tls_failure("begin a TLS connection");
  SSL_set_bio(client.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  const std::string protocols = "\x08http/1.1" + (static_cast<char>(nonce.size()) + nonce);
  if (SSL_set_tlsext_host_name(client.get(), name.c_str()) != 1 ||
      SSL_set_alpn_protos(client.get(), reinterpret_cast<const unsigned char*>(protocols.data()),
                          protocols.size()) != 0 ||
      SSL_get_error(client.get(), SSL_connect(client.get())) != SSL_ERROR_WANT_READ) {
    return tls_failure("begin a TLS connection");
  }
  return written_to(SSL_get_wbio(client.get()));
}

}  // namespace esc::host
