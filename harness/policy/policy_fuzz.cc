// Fuzzes one policy format at a time: that of the first input that is read. Most changes of single
// bytes end in a syntax error, so the mutations keep each format's structure.
#include <linux/filter.h>

#include <cstdint>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <random>

#include "harness/policy/bpf.h"
#include "harness/policy/read.h"
#include "vectors/requirements.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t limit);

namespace esc::policy {
namespace {

using nlohmann::json;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }

  std::string change(std::string text) {
    if (text.find('\0') != std::string::npos) return change_program(std::move(text));
    json tree = json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!tree.is_structured()) return change_lines(text);
    change_tree(tree);
    return tree.dump(0, ' ', false, json::error_handler_t::replace);
  }

 private:
  template <typename List>
  auto& any(List& list) {
    return *std::next(list.begin(), static_cast<std::ptrdiff_t>(below(list.size())));
  }

  // ci/sanitize gathers the words from the string literals of the format's reader.
  const std::string& word() {
    static const Strings kWords = [] {
      const char* const words = std::getenv("ESCAPEMENT_FUZZ_WORDS");
      return sys::split(std::format("0 -1 {}", words == nullptr ? "" : words), " \n");
    }();
    return any(kWords);
  }

  std::uint64_t number() {
    return below(2) == 0 ? below(64) : (std::uint64_t{1} << below(64)) * below(3) - below(2);
  }

  void change_tree(json& tree) {
    std::vector<json*> nodes{&tree};
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      if (!nodes[at]->is_structured()) continue;
      for (json& child : *nodes[at]) nodes.push_back(&child);
    }
    json& node = *any(nodes);
    const json other = *any(nodes);
    if (below(16) == 0) {
      node = below(2) == 0 ? other : json();
    } else if (node.is_structured() && !node.empty() && below(2) == 0) {
      node.erase(std::next(node.begin(), static_cast<std::ptrdiff_t>(below(node.size()))));
    } else if (node.is_array()) {
      node.push_back(node.empty() ? other : json(any(node)));
    } else if (node.is_object()) {
      node[word()] = other;
    } else if (node.is_boolean()) {
      node = !node.get<bool>();
    } else {
      node = node.is_number() ? json(number()) : json(word());
    }
  }

  std::string change_lines(std::string_view text) {
    Strings lines = sys::split(text, "\n");
    if (lines.empty()) return word();
    std::string& line = any(lines);
    const Strings words =
        sys::split(line.substr(line.starts_with("CONFIG_") ? 7 : 0), " <>='\":,{}[]");
    if (below(3) == 0 || words.empty()) {
      line = below(2) == 0 ? "" : line + "\n" + any(lines);
    } else {
      const std::string& old = any(words);
      line.replace(line.rfind(old), old.size(), word());
    }
    return sys::join(lines, "\n");
  }

  std::string change_program(std::string bytes) {
    const sock_filter step{static_cast<std::uint16_t>(below(256)),
                           static_cast<std::uint8_t>(below(3)), static_cast<std::uint8_t>(below(3)),
                           static_cast<std::uint32_t>(number())};
    const std::size_t at = below(bytes.size()) / sizeof(step) * sizeof(step);
    return bytes.replace(at, below(2) * sizeof(step), bytes_of({&step, 1}));
  }

  std::mt19937 random_;
};

// All that a reader says is cited and safe to print.
void check_texts(const Assertion& assertion) {
  Strings texts = assertion.warnings;
  for (const Finding& finding : assertion.findings) {
    if (!finding.source.starts_with("input:")) std::abort();
    texts.insert(texts.end(), {finding.source, finding.refusal, finding.caveat});
  }
  for (const std::string& text : texts) {
    if (sys::printable(text) != text) std::abort();
  }
}

}  // namespace
}  // namespace esc::policy

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t limit, unsigned seed) {
  esc::policy::Mutator mutator(seed);
  if (mutator.below(4) == 0) return LLVMFuzzerMutate(data, size, limit);
  return mutator.change({data, data + size}).copy(reinterpret_cast<char*>(data), limit);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace esc::policy;
  constexpr int kLeaveOutOfCorpus = -1;
  const auto assertion = parse_policy({data, data + size}, "input", esc::vectors::requirements());
  if (!assertion) return 0;
  check_texts(*assertion);
  static const Format kFormat = assertion->format;
  return assertion->format == kFormat ? 0 : kLeaveOutOfCorpus;
}
