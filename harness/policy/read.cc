#include "harness/policy/read.h"

#include <algorithm>

#include "harness/policy/firecracker.h"
#include "harness/policy/kernel_config.h"
#include "harness/policy/libvirt.h"
#include "harness/policy/manifest.h"
#include "harness/policy/merge.h"
#include "harness/policy/oci.h"
#include "harness/policy/seccomp_judge.h"
#include "harness/policy/seccomp_read.h"
#include "harness/policy/sysctl.h"
#include "harness/policy/systemd.h"
#include "harness/sys/gzip.h"

namespace esc::policy {
namespace {

constexpr std::string_view kUnknownFormat =
    "not a seccomp profile, BPF filter, OCI config.json, Firecracker filter or configuration, "
    "libvirt domain, Kubernetes manifest, Compose file, docker inspect output, systemd unit, "
    "kernel .config, sysctl file, nftables or iptables ruleset, or target file";

struct Mark {
  Format format;
  std::string_view keys;  // any one of these at the top level
};
constexpr Mark kMarks[] = {
    {Format::target, "launch"},
    {Format::nftables, "nftables"},
    {Format::oci, "ociVersion linux process"},
    {Format::seccomp, "defaultAction syscalls"},
    {Format::firecracker_filter, "vmm api vcpu"},
    {Format::firecracker_config, "boot-source drives machine-config"},
};

Result<Format> recognise_json(const sys::Node& root) {
  if (root.type() != sys::JsonType::object) return fail("{}", kUnknownFormat);
  if (root.members().empty()) return Format::seccomp;
  for (const Mark& mark : kMarks) {
    const auto present = [&](const std::string& key) { return static_cast<bool>(root[key]); };
    if (std::ranges::any_of(sys::split(mark.keys), present)) return mark.format;
  }
  return fail("{}", kUnknownFormat);
}

Status read_json(const sys::Node& root, Assertion& into) {
  ESC_LET(into.format, recognise_json(root));
  if (into.format == Format::seccomp) return read_seccomp(root, std::nullopt, into);
  if (into.format == Format::oci) return read_oci_config(root, into);
  if (into.format == Format::firecracker_filter) return read_firecracker_filter(root, into);
  if (into.format == Format::firecracker_config) read_firecracker_config(root, into);
  return {};
}

// The first line that is not a plain comment tells.
std::optional<Format> recognise_lines(const std::vector<Line>& lines) {
  const std::string_view first = sys::first_statement(lines);
  if (sys::has_word("[Unit] [Service] [Install]", first)) return Format::systemd_unit;
  if (sys::has_word("*filter *nat *mangle *raw *security", first)) return Format::iptables;
  if (is_sysctl_file(lines)) return Format::sysctl;
  if (first.starts_with("CONFIG_")) return Format::kernel_config;
  const auto is_unset = [](const Line& line) { return line.text.starts_with("# CONFIG_"); };
  if (first.empty() && std::ranges::any_of(lines, is_unset)) return Format::kernel_config;
  constexpr std::string_view kCommands = "table flush define include add create delete destroy";
  if (sys::has_word(kCommands, first.substr(0, first.find_first_of(" \t"))))
    return Format::nftables;
  return first.find_first_of("{[/<") == 0 ? std::nullopt : recognise_yaml(lines);
}

Status read_lines(Assertion& into, bool after_byte_order_mark) {
  if (into.format == Format::kernel_config) return read_kernel_config(into);
  if (into.format == Format::systemd_unit) return read_systemd_unit(into);
  if (into.format == Format::sysctl) return read_sysctl(into, after_byte_order_mark);
  if (into.format == Format::iptables) return refuse_template(lines_of(into.text), into.file);
  return into.format == Format::nftables ? Status() : read_yaml_manifest(into);
}

Status in_file(const Status& status, const Assertion& assertion) {
  return status ? status : fail("{}: {}", assertion.file, status.error().message);
}

Status read_content(Assertion& into) {
  if (sys::is_gzip(into.text)) {
    auto text = sys::gunzip(into.text, kMaxFileSize);
    if (!text) return in_file(text.error(), into);
    into.text = *std::move(text);
  }
  if (into.text.starts_with("\xff\xfe") || into.text.starts_with("\xfe\xff")) {
    return fail("{}: this is UTF-16; save it as UTF-8", into.file);
  }
  if (into.text.find('\0') != std::string::npos) {
    into.format = Format::bpf;
    return in_file(read_bpf(into), into);
  }
  const bool marked = into.text.starts_with(kByteOrderMark);
  if (marked) into.text.erase(0, kByteOrderMark.size());
  const std::string_view content = sys::trim(into.text);
  if (content.empty()) return fail("{}: the file is empty", into.file);
  const std::vector<Line> lines = lines_of(into.text);
  if (const std::optional<Format> format = recognise_lines(lines)) {
    into.format = *format;
    return read_lines(into, marked);
  }
  if (has_template_mark(content.substr(0, 2))) return refuse_template(lines, into.file);
  if (content.front() == '<') {
    into.format = Format::libvirt;
    return read_libvirt(into);
  }
  if (std::string_view("{[/").contains(content.substr(0, 1))) {
    ESC_LET(const sys::Document document, sys::Document::parse(into.text, into.file));
    if (const std::optional<Format> format = recognise_manifest(document.root())) {
      into.format = *format;
      return read_manifest({document}, into);
    }
    const Status status = read_json(document.root(), into);
    // A malformed value may be why the reader failed, and its error has the place.
    ESC_TRY(document.status());
    return in_file(status, into);
  }
  ESC_TRY(refuse_template(lines, into.file));
  if (sys::first_statement(lines).empty()) return fail("{}: the file has only comments", into.file);
  return fail("{}: {}", into.file, kUnknownFormat);
}

}  // namespace

Result<Assertion> parse_policy(std::string text, std::string file, wire::RequirementsList vectors,
                               std::optional<Runtime> runtime) {
  std::vector<Assertion> alone{
      {.file = std::move(file), .text = std::move(text), .vectors = vectors, .runtime = runtime}};
  ESC_TRY(read_content(alone.front()));
  alone.front().findings = merge_layers(alone, std::nullopt);
  return std::move(alone.front());
}

Result<Assertion> read_policy(const Path& file, wire::RequirementsList vectors,
                              std::optional<Runtime> runtime) {
  ESC_LET(std::string text, sys::read_file(file, kMaxFileSize));
  return parse_policy(std::move(text), file.string(), vectors, runtime);
}

}  // namespace esc::policy
