#include "harness/report/signature.h"

#include "harness/sys/process.h"

namespace esc::report {
namespace {

using State = gate::Check::State;

Result<std::string> keygen(const Strings& arguments, std::string_view input) {
  sys::Spawn spec{.argv = {"ssh-keygen", "-Y"}, .folder = "."};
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

// Gives what ssh-keygen says of a good signature.
Result<std::string> verify_signer(std::string_view bytes, const Path& signature,
                                  const Path& allowed_signers) {
  const auto principals = keygen({"find-principals", "-s", signature, "-f", allowed_signers}, "");
  if (!principals) {
    return fail("no signer in {} made it: {}", allowed_signers.string(),
                principals.error().message);
  }
  Result<std::string> verdict = fail("no signer in {} made it", allowed_signers.string());
  for (const std::string& principal : sys::split(*principals, "\n")) {
    verdict = keygen({"verify", "-n", kSignatureNamespace, "-s", signature, "-f", allowed_signers,
                      "-I", principal},
                     bytes);
    if (verdict) break;
  }
  return verdict;
}

}  // namespace

Result<std::string> sign(std::string_view bytes, const Path& key) {
  auto signature = keygen({"sign", "-n", kSignatureNamespace, "-f", key}, bytes);
  if (!signature) return fail("cannot sign with {}: {}", key.string(), signature.error().message);
  return signature;
}

gate::Check check_signature(std::string_view bytes, const Path& signature,
                            const Path& allowed_signers) {
  const bool demanded = !allowed_signers.empty();
  if (!sys::exists(signature)) {
    return {demanded ? State::failed : State::note, "signature",
            "unsigned: there is no " + signature.string()};
  }
  const Result<std::string> verdict =
      demanded ? verify_signer(bytes, signature, allowed_signers)
               : keygen({"check-novalidate", "-n", kSignatureNamespace, "-s", signature}, bytes);
  if (!verdict) return {State::failed, "signature", verdict.error().message};
  if (demanded) return {State::ok, "signature", std::string(sys::trim(*verdict))};
  return {State::note, "signature", "matches, but only --allowed-signers checks who made it"};
}

}  // namespace esc::report
