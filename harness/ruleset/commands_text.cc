#include <format>

#include <algorithm>
#include <map>

#include "harness/ruleset/commands.h"
#include "harness/ruleset/statements.h"

namespace esc::ruleset {
namespace {

std::string_view first_word(std::string_view text) {
  return text.substr(0, text.find_first_of(" \t={"));
}

std::string_view after_first_word(std::string_view text) {
  return sys::trim(text.substr(first_word(text).size()));
}

class TextSplitter {
 public:
  Result<Strings> split(std::string_view ruleset) {
    for (const std::string& statement : split_outside_braces(without_comments(ruleset), "\n;")) {
      add_statement(statement);
      for (Strings* const part : {&declarations_, &elements_, &rules_}) {
        std::ranges::move(*part, std::back_inserter(commands_));
        part->clear();
      }
    }
    if (expanded_ > kMostExpanded) return fail("its variables expand to more than 64 MiB");
    return std::move(commands_);
  }

 private:
  static constexpr std::size_t kMostExpanded = 64 << 20;

  std::string expand(std::string_view text) {
    const auto in_name = [](unsigned char letter) {
      return std::isalnum(letter) != 0 ||
             std::string_view("_-./").contains(static_cast<char>(letter));
    };
    std::string result;
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
      quoted ^= text[at] == '"';
      const std::string_view rest = text.substr(at + 1, text[at] == '$' ? kLongestName : 0);
      const std::string name(rest.begin(), std::ranges::find_if_not(rest, in_name));
      const auto found = name.empty() ? variables_.end() : variables_.find(name);
      if (found != variables_.end()) expanded_ += found->second.size();
      if (found == variables_.end() || expanded_ > kMostExpanded) {
        result += text[at];
        continue;
      }
      result += quoted ? sys::join(sys::split(found->second, "\""), "") : found->second;
      at += name.size();
    }
    return result;
  }

  // Whether the statement is about a variable, and so is no command.
  bool define(std::string_view statement) {
    if (!sys::has_word("define redefine undefine", first_word(statement))) return false;
    const std::string_view rest = after_first_word(statement);
    variables_[std::string(first_word(rest))] = expand(sys::trim(rest.substr(rest.find('=') + 1)));
    return true;
  }

  void add_statement(std::string_view statement) {
    if (define(statement)) return;
    const std::string_view object = sys::has_word("add create", first_word(statement))
                                        ? after_first_word(statement)
                                        : statement;
    const std::string_view kind = first_word(object);
    const std::string_view rest = after_first_word(object);
    const std::optional<Braces> block = find_braces(rest);
    if (kind == "rule") return add_rule(expand(rest));
    if (block && kind == "table") return add_table(std::string(block->head), block->body);
    if (block && add_member(kind, std::string(block->head), block->body)) return;
    if (kind == "element") {
      const std::string whole = expand(rest);
      if (const auto list = find_braces(whole)) return add_elements(list->head, list->body);
    }
    declarations_.push_back(expand(statement));
  }

  void add_table(const std::string& table, std::string_view body) {
    const auto outer = variables_;
    Strings rest;
    declarations_.emplace_back();
    for (const std::string& statement : split_outside_braces(body, "\n;")) {
      if (define(statement)) continue;
      const std::optional<Braces> block = find_braces(after_first_word(statement));
      if (!block ||
          !add_member(first_word(statement), table + " " + std::string(block->head), block->body))
        rest.push_back(expand(statement));
    }
    declarations_.front() = std::format("table {} {{\n{}\n}}", table, sys::join(rest, "\n"));
    variables_ = outer;
  }

  // `name` is "[FAMILY] TABLE NAME". False for what is no chain, set or map.
  bool add_member(std::string_view kind, const std::string& name, std::string_view body) {
    if (!sys::has_word("chain set map", kind)) return false;
    std::optional<Variables> outer;
    std::string settings;
    for (const std::string& statement : split_outside_braces(body, "\n;")) {
      if (!outer && first_word(statement).ends_with("define")) outer = variables_;
      if (define(statement)) continue;
      const std::string text = expand(statement);
      const std::optional<Braces> list = find_braces(text);
      if (kind == "chain" &&
          !sys::has_word("type policy flags comment devices", first_word(text))) {
        add_rule(std::format("{} {}", name, text));
      } else if (list && first_word(text) == "elements") {
        add_elements(name, list->body);
      } else {
        settings += text + ";\n";
      }
    }
    declarations_.push_back(std::format("add {} {} {{\n{}}}", kind, name, settings));
    if (outer) variables_ = std::move(*outer);
    return true;
  }

  // A variable can put one list within another.
  static Strings elements_of(std::string_view list, int depth = 0) {
    constexpr int kDeepest = 16;
    Strings elements;
    for (std::string& element : split_outside_braces(list, ",")) {
      const std::optional<Braces> inner = find_braces(element);
      if (inner && inner->head.empty() && inner->tail.empty() && depth < kDeepest) {
        std::ranges::move(elements_of(inner->body, depth + 1), std::back_inserter(elements));
      } else {
        elements.push_back(std::move(element));
      }
    }
    return elements;
  }

  void add_elements(std::string_view set, std::string_view list) {
    const Strings all = elements_of(list);
    for (std::size_t at = 0; at < all.size(); at += kElementsPerCommand) {
      const auto some = std::span(all).subspan(at, std::min(kElementsPerCommand, all.size() - at));
      elements_.push_back(
          std::format("add element {} {{ {} }}", set, sys::join({some.begin(), some.end()}, ", ")));
    }
  }

  // "[FAMILY] TABLE CHAIN RULE"
  void add_rule(std::string_view rule) {
    std::string_view rest = sys::trim(rule);
    std::string table(first_word(rest));
    if (sys::has_word("ip ip6 inet arp bridge netdev", table))
      table += " " + std::string(first_word(after_first_word(rest)));
    std::string command = "add rule ";
    while (const std::optional<Braces> list = find_braces(rest)) {
      command += std::string(list->head) + name_if_long(table, *list);
      rest = list->tail;
    }
    rules_.push_back(command + std::string(rest));
  }

  std::string name_if_long(const std::string& table, const Braces& list) {
    Strings words = sys::split(list.head, " \t\n");
    if (!words.empty() && sys::has_word("== !=", words.back())) words.pop_back();
    const std::size_t count = words.size();
    const bool plain = count >= 2 && (count == 2 || words[count - 3] != ".");
    const std::string_view type = plain ? set_type(words[count - 2], words.back()) : "";
    if (type.empty() || elements_of(list.body).size() <= kElementsPerCommand)
      return std::format("{{{}}}", list.body);
    const std::string name = new_set_name();
    declarations_.push_back(
        std::format("add set {} {} {{ type {}; flags interval; auto-merge; }}", table, name, type));
    add_elements(table + " " + name, list.body);
    return "@" + name;
  }

  using Variables = std::map<std::string, std::string>;
  static constexpr std::size_t kLongestName = 256;
  Variables variables_;
  std::size_t expanded_ = 0;
  // Of one statement. An element may name any chain of its table, and a rule any set.
  Strings declarations_;
  Strings elements_;
  Strings rules_;
  Strings commands_;
};

}  // namespace

Result<Strings> split_text(std::string_view ruleset) { return TextSplitter().split(ruleset); }

}  // namespace esc::ruleset
