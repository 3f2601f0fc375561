#include "harness/report/signature.h"

#include "harness/sys/process.h"

namespace esc::report {
namespace {

using State = gate::Check::State;

Result<std::string> keygen(const Strings& arguments, std::string_view input) {
  sys::Spawn spec{.argv = {"ssh-keygen"}, .folder = "."};
  spec.argv.insert(spec.argv.end(), arguments.begin(), arguments.end());
  for (char** variable = environ; *variable != nullptr; ++variable)
    spec.env.emplace_back(*variable);
  Result<std::string> printed = sys::run_tool(std::move(spec), input);
  if (printed) return printed;
  // Its log lines end in CRLF.
  std::string message = printed.error().message;
  std::erase(message, '\r');
  return Error{message};
}

// `find-principals` stops at the first line with the key, whatever namespaces that line allows, so
// it is given one line at a time. What then decides is `verify`, with the whole file.
Result<std::string> find_signer(std::string_view bytes, const Path& signature,
                                const Path& allowed) {
  ESC_LET(const std::string signers, sys::read_file(allowed));
  Error refusal = fail("no signer in {} made it", allowed.string());
  for (const std::string& line : sys::split(signers, "\r\n")) {
    if (sys::trim(line).starts_with('#')) continue;
    const auto principals =
        keygen({"-Y", "find-principals", "-s", signature, "-f", "/dev/stdin"}, line + "\n");
    for (const std::string& principal : sys::split(principals.value_or(""), "\n")) {
      const auto verdict = keygen({"-Y", "verify", "-n", kSignatureNamespace, "-s", signature, "-f",
                                   allowed, "-I", principal},
                                  bytes);
      if (verdict) return principal;
      refusal = verdict.error();
    }
  }
  return refusal;
}

}  // namespace

Result<std::string> sign(std::string_view bytes, const Path& key) {
  auto signature = keygen({"-Y", "sign", "-n", kSignatureNamespace, "-f", key}, bytes);
  if (!signature) return fail("cannot sign with {}: {}", key.string(), signature.error().message);
  return signature;
}

Result<std::string> describe_key(const Path& key) {
  const Result<std::string> line = keygen({"-l", "-f", key}, "");  // it begins with the key's size
  if (!line) return fail("cannot sign with {}: {}", key.string(), line.error().message);
  return sys::printable(sys::trim(line->substr(line->find(' ') + 1)));
}

SignatureCheck check_signature(std::string_view bytes, const Path& signature,
                               const Signers& expected) {
  const auto outcome = [](State state, std::string detail) {
    return SignatureCheck{{state, "signature", std::move(detail)}};
  };
  if (!sys::exists(signature)) {
    return outcome(expected.allowed.empty() && expected.key.empty() ? State::note : State::failed,
                   "unsigned: there is no " + signature.string());
  }
  const auto matches =
      keygen({"-Y", "check-novalidate", "-n", kSignatureNamespace, "-s", signature}, bytes);
  if (!matches) return outcome(State::failed, matches.error().message);
  const std::string fingerprint(sys::trim(matches->substr(matches->rfind(' ') + 1)));
  if (!expected.key.empty() && !expected.key.starts_with(fingerprint + " "))
    return outcome(State::failed,
                   "is by " + fingerprint + ", not by the key that the sign-off names");
  if (expected.allowed.empty())
    return outcome(State::note, "matches, but only --allowed-signers checks who made it");
  const Result<std::string> principal = find_signer(bytes, signature, expected.allowed);
  if (!principal) return outcome(State::failed, principal.error().message);
  return {{State::ok, "signature", std::format("by {}, with {}", *principal, fingerprint)},
          *principal};
}

}  // namespace esc::report
