#include "harness/report/bundle.h"

#include <algorithm>

#include "harness/report/formats.h"
#include "harness/report/read.h"
#include "harness/report/seal.h"
#include "harness/report/signature.h"
#include "harness/sys/digest.h"

namespace esc::report {
namespace {

using gate::Check;
using State = Check::State;

constexpr const char* kSignoff = "signoff.json";
constexpr const char* kStatement = "signoff.intoto.json";

std::string signature_name(const std::string& name) { return name + ".sig"; }

// The statement and the sign-off each hold the other's digest, so the statement's is taken without.
std::string digest_of(const std::string& name, std::string text,
                      const std::string& signoff_sha256) {
  if (name != kStatement) return sys::sha256(text);
  const std::size_t at = text.find(signoff_sha256);
  return at == text.npos ? "" : sys::sha256(text.replace(at, signoff_sha256.size(), blank_seal()));
}

Check check_file(const gate::Signoff& signoff, const Path& path,
                 const std::string& signoff_sha256) {
  const std::string name = path.filename();
  if (!signoff.files.contains(name))
    return {State::unchecked, name, "the sign-off is from before such files were covered"};
  const Result<std::string> text = sys::read_file(path, 8 * kMaxSignoffSize);
  if (!text) return {State::failed, name, text.error().message};
  if (digest_of(name, *text, signoff_sha256) == signoff.files.at(name))
    return {State::ok, name, "unchanged"};
  return {State::failed, name, "was changed after it was written"};
}

// A sign-off may be kept alone, but a folder that has some of its files must have them all.
void check_files(std::vector<Check>& checks, const gate::Signoff& signoff, const Path& folder,
                 const std::string& signoff_sha256) {
  Strings names = output_names("signoff");
  std::erase_if(names,
                [](const std::string& name) { return name == kSignoff || name.ends_with(".sig"); });
  const auto is_there = [&](const std::string& name) { return sys::exists(folder / name); };
  if (std::ranges::none_of(names, is_there)) {
    checks.push_back({State::note, "pages", "none lies beside the sign-off, so none was checked"});
    return;
  }
  for (const std::string& name : names) {
    if (is_there(name) || signoff.files.contains(name))
      checks.push_back(check_file(signoff, folder / name, signoff_sha256));
  }
}

}  // namespace

Strings output_names(const std::string& stem) {
  Strings all;
  for (const std::string_view name : names(Format{}))
    all.push_back(stem + std::string(extension(*sys::from_name<Format>(name))));
  if (stem == "signoff")
    all.insert(all.end(), {kStatement, signature_name(kSignoff), signature_name(kStatement)});
  return all;
}

Result<Files> bundle(gate::Signoff& signoff, model::Date today, const Path& key) {
  if (!key.empty()) {
    ESC_LET(signoff.signer, describe_key(key));
  }
  Files files;
  for (const std::string_view name : names(Format{})) {
    const Format format = *sys::from_name<Format>(name);
    if (format != Format::json)
      files.emplace_back("signoff" + std::string(extension(format)),
                         render(signoff, format, today));
  }
  for (const auto& [name, text] : files) signoff.files[name] = sys::sha256(text);
  signoff.files[kStatement] = sys::sha256(in_toto(signoff, blank_seal(), today));
  const std::string text = json(signoff, today);
  for (const auto& [name, bytes] :
       Files{{kStatement, in_toto(signoff, sys::sha256(text), today)}, {kSignoff, text}}) {
    if (!key.empty()) {
      ESC_LET(std::string signature, sign(bytes, key));
      files.emplace_back(signature_name(name), std::move(signature));
    }
    files.emplace_back(name, bytes);
  }
  return files;
}

gate::Verification check_bundle(const gate::Signoff& signoff, const std::string& text,
                                const Path& file, const Path& allowed_signers) {
  const Signers expected{allowed_signers, signoff.signer};
  const SignatureCheck own = check_signature(text, signature_name(file), expected);
  gate::Verification found{
      .checks = {is_sealed(text)
                     ? Check{State::ok, "sign-off", "of release " + signoff.release}
                     : Check{State::failed, "sign-off", "was changed after it was written"},
                 own.check},
      .signer = own.principal,
      .signer_demanded = !allowed_signers.empty()};
  check_files(found.checks, signoff, file.parent_path(), sys::sha256(text));
  const Path statement = file.parent_path() / kStatement;
  const Result<std::string> bytes = sys::read_file(statement, kMaxSignoffSize);
  if (bytes && (!signoff.signer.empty() || sys::exists(signature_name(statement)))) {
    found.checks.push_back(check_signature(*bytes, signature_name(statement), expected).check);
    found.checks.back().subject = "in-toto signature";
  }
  return found;
}

}  // namespace esc::report
