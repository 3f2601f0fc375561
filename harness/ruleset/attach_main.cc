// The `setup` of a ruleset's generated target. It loads the ruleset on the lab's host, and puts an
// empty network namespace where the guest would be.
//
//   escapement-ruleset LINK ADDRESS UPLINK [FILE]... -- [SETUP ARG...]      ("-" for no value)
#include <net/if.h>

#include <algorithm>

#include "harness/host/network/network.h"
#include "harness/model/lab_paths.h"
#include "harness/ruleset/attach.h"
#include "harness/ruleset/commands.h"
#include "harness/ruleset/iptables.h"
#include "harness/ruleset/statements.h"
#include "harness/ruleset/wiring.h"
#include "harness/sys/document.h"
#include "harness/sys/process.h"

namespace esc::ruleset {
namespace {

using host::Network;
using host::SocketAddress;

constexpr std::string_view kGatewayMac = "02:e5:c0:00:01:19";

Result<std::string> tool(Strings argv, std::string_view input = "") {
  sys::Spawn spec{.argv = std::move(argv), .folder = std::filesystem::current_path()};
  for (char** variable = ::environ; *variable != nullptr; ++variable)
    spec.env.emplace_back(*variable);
  return sys::run_tool(std::move(spec), input);
}

Result<sys::Document> ask(Strings argv) {
  const std::string name = argv.front();
  ESC_LET(std::string printed, tool(std::move(argv)));
  return sys::Document::parse(std::move(printed), name);
}

bool is_there(const std::string& interface) { return ::if_nametoindex(interface.c_str()) != 0; }

// `file` is "-" if the ruleset is in none.
Status run_nft(std::string_view ruleset, const std::string& file = "-") {
  ESC_TRY(tool(is_json(ruleset) ? Strings{"nft", "-j", "-f", file} : Strings{"nft", "-f", file},
               ruleset));
  return {};
}

bool is_too_long(const Status& loaded) {
  return !loaded && loaded.error().message.contains(std::strerror(EMSGSIZE));
}

// In one transaction if that fits, and else in as few as do.
Status load_rules(std::string_view ruleset, const std::string& file = "-") {
  if (Status whole = run_nft(ruleset, file); !is_too_long(whole)) return whole;
  ESC_LET(const Strings commands, split_into_commands(ruleset));
  std::size_t count = commands.size() / 2 + 1;
  for (std::span rest(commands); !rest.empty();) {
    const auto some = rest.first(std::min(count, rest.size()));
    const Status loaded = run_nft(join_commands(some, is_json(ruleset)));
    if (!is_too_long(loaded)) {
      ESC_TRY(loaded);
      rest = rest.subspan(some.size());
    } else if (some.size() > 1) {
      count = some.size() / 2;
    } else {
      return fail("nft: one rule is too long for a lab to load; move its list to a named set");
    }
  }
  return {};
}

struct SavedTables {
  std::string file;
  std::vector<Table> tables;
};

// In parts that each fit one netlink message. Blank lines keep the file's numbers for an error.
Status restore(const std::string& file, const Table& table) {
  constexpr std::size_t kRulesAtOnce = 100;
  const std::string program = table.ipv6 ? "ip6tables-nft-restore" : "iptables-nft-restore";
  for (std::size_t done = 0; done == 0 || done < table.rules.size(); done += kRulesAtOnce) {
    std::string input = table.header.text;
    std::size_t line = 1;
    for (const Rule& rule :
         std::span(table.rules).subspan(done, std::min(kRulesAtOnce, table.rules.size() - done))) {
      input.append(rule.line - std::exchange(line, rule.line), '\n').append(rule.text);
    }
    const auto loaded =
        tool(done == 0 ? Strings{program} : Strings{program, "--noflush"}, input + "\nCOMMIT\n");
    if (loaded) continue;
    const std::string& said = loaded.error().message;
    const std::size_t start = said.find(" exited");
    if (start == said.npos) return fail("{}; it is in Debian's package iptables", said);
    std::string cause = said.substr(said.find(": ", start) + 2);
    cause.erase(std::min(cause.find("\nTry `"), cause.size()));
    return fail("{}{}: {}", kRefused, file, sys::join(sys::split(cause, "\n"), "; "));
  }
  return {};
}

Status restore(const std::vector<SavedTables>& saved) {
  for (const auto& [file, tables] : saved) {
    for (const Table& table : tables) ESC_TRY(restore(file, table));
  }
  return {};
}

// The tables of iptables-save are only added to `saved`.
Status load(const std::string& file, std::vector<SavedTables>& saved) {
  ESC_LET(const std::string text, sys::read_file(file));
  if (is_iptables(text)) {
    ESC_LET(std::vector<Table> tables, split_tables(text));
    saved.push_back({file, std::move(tables)});
    return {};
  }
  std::string commands;
  for (const std::string& name : required_interfaces(text)) {
    if (!is_there(name)) commands += std::format("link add name {} type veth\n", name);
  }
  ESC_TRY(tool({"ip", "-batch", "-"}, commands));
  const Status loaded = load_rules(text, file);
  if (loaded) return {};
  // nft goes on to draw the line and point into it.
  const std::string& said = loaded.error().message;
  const std::string_view cause = std::string_view(said).substr(0, said.find('\n'));
  return fail("{}{}: {}", kRefused, file, cause.substr(cause.find(": ") + 2));
}

// The other host of a /30, or else the next or the previous one.
std::string beside(const std::string& text) {
  const SocketAddress address(text);
  const std::uint8_t last = address.last_byte();
  return address.with_last_byte(last % 2 != 0 && last != UINT8_MAX ? last + 1 : last - 1).host();
}

// The guest takes the place beside the host on the first link that `setup` gave an address.
Status follow_setup(Wiring& wiring) {
  ESC_LET(const sys::Document links, ask({"ip", "-j", "address", "show"}));
  for (const sys::Node& link : links.root().items()) {
    const std::string name = link["ifname"].text();
    if (name == "lo" || name == Network::kUplink) continue;
    if (!wiring.link.empty() && name != wiring.link) continue;
    for (const sys::Node& address : link["addr_info"].items()) {
      if (address["scope"].text() != "global") continue;
      wiring.link = name;
      std::string& own = address["family"].text() == "inet" ? wiring.address : wiring.address6;
      if (own.empty()) own = beside(address["local"].text());
    }
  }
  return links.status();
}

// A link of the same name replaces the tap or bridge. Every address is a single host, so that the
// guest's network cannot cover a stand-in.
Status connect(const Wiring& wiring) {
  std::string host = std::format("netns add {}\n", kGuestName);
  if (is_there(wiring.link)) host += std::format("link delete dev {}\n", wiring.link);
  host += std::format(
      "link add name {0} index 780 address {1} type veth peer name eth0 index 781 address {2} "
      "netns {3}\n"
      "link set dev {0} up\n",
      wiring.link, kGatewayMac, wiring.mac, kGuestName);
  std::string guest = "link set lo up\nlink set eth0 up\n";
  for (const std::string& own : {wiring.address, wiring.address6}) {
    const std::string gateway = beside(own);
    // A guest can write its own neighbour table, so a dropped ARP request is no defence.
    constexpr std::string_view kEnd =
        "address add {0} dev {1}{4}\nroute add {2} dev {1}\nneighbour add {2} lladdr {3} dev {1}\n";
    const char* const flags = SocketAddress(own).is_six() ? " nodad" : "";
    host += std::format(kEnd, gateway, wiring.link, own, wiring.mac, flags);
    guest += std::format(kEnd, own, "eth0", gateway, kGatewayMac, flags);
    guest += std::format("route add default via {} dev eth0\n", gateway);
  }
  ESC_TRY(tool({"ip", "-batch", "-"}, host));
  ESC_TRY(tool({"nsenter", std::format("--net={}", kGuestNamespace), "ip", "-batch", "-"}, guest));
  return {};
}

// The commands that load again each table which holds an interface by its index, or names the
// uplink. Any other stays as it is: what iptables-nft made cannot be listed faithfully.
Result<std::string> reloading(const std::string& listing, const Wiring& wiring) {
  std::string commands;
  for (std::size_t at = 0; (at = listing.find("table ", at)) != std::string::npos;) {
    const std::size_t end = std::min(listing.find("\n}\n", at), listing.size() - 3) + 3;
    const std::string before = listing.substr(at, end - at);
    at = end;
    std::string table = before;
    const std::string old_name = '"' + wiring.uplink + '"';
    for (std::size_t name = 0;
         !wiring.uplink.empty() && (name = table.find(old_name, name)) != table.npos; ++name) {
      table.replace(name, old_name.size(), std::format("\"{}\"", Network::kUplink));
    }
    const auto holds = [&](const std::string& word) { return table.contains(word + " "); };
    if (table == before && std::ranges::none_of(sys::split("iif oif device devices"), holds))
      continue;
    if (!check_no_lost_rules(table)) {
      return fail(
          "{}must be loaded again for the lab's links, but nft cannot list its iptables rules",
          table.substr(0, table.find('{')));
    }
    commands += std::format("delete {}\n{}", table.substr(0, table.find('{')), table);
  }
  return commands;
}

// The controls and witnesses work from the host, and rules on the host's own traffic are not on
// trial.
Status exempt_host(const Wiring& wiring) {
  ESC_LET(const sys::Document chains, ask({"nft", "-j", "list", "chains"}));
  std::string commands;
  for (const sys::Node& entry : chains.root()["nftables"].items()) {
    const sys::Node chain = entry["chain"];
    const std::string hook = chain["hook"].text();
    if (!sys::has_word("input prerouting ingress output", hook)) continue;
    commands += std::format("insert rule {} {} {} {} accept\n", chain["family"].text(),
                            chain["table"].text(), chain["name"].text(),
                            hook == "output" ? "" : std::format("iifname != \"{}\"", wiring.link));
  }
  ESC_TRY(load_rules(commands));
  return chains.status();
}

Status attach(const Strings& words) {
  if (!sys::exists(model::kLabProgram))
    return fail("this changes the firewall, and runs only in a lab");
  const auto dashes = std::ranges::find(words, "--");
  if (dashes == words.end() || dashes - words.begin() < 3) return fail("bad arguments");
  const auto value = [&](std::size_t index) { return words[index] == "-" ? "" : words[index]; };
  Wiring known{.link = value(0), .address = value(1), .uplink = value(2)};
  if (dashes + 1 != words.end()) {
    ESC_TRY(tool({dashes + 1, words.end()}));
    ESC_TRY(follow_setup(known));
    if (known.uplink.empty()) known.uplink = Network::kUplink;
  }
  std::vector<SavedTables> saved;
  for (auto file = words.begin() + 3; file != dashes; ++file) ESC_TRY(load(*file, saved));
  ESC_LET(const std::string listing, tool({"nft", "list", "ruleset"}));
  ESC_TRY(restore(saved));
  ESC_LET(const std::string with_saved,
          saved.empty() ? Result(listing) : tool({"nft", "list", "ruleset"}));
  const auto [wiring, guessed, guessed6] = choose_wiring(with_saved, known);
  ESC_TRY(connect(wiring));
  ESC_LET(const std::string reload, reloading(listing, wiring));
  ESC_TRY(load_rules(reload));
  for (auto& [file, tables] : saved) {
    const Status renamed = rename_uplink(tables, wiring, Network::kUplink);
    if (!renamed) return fail("{}{}:{}", kRefused, file, renamed.error().message);
  }
  ESC_TRY(restore(saved));
  ESC_TRY(exempt_host(wiring));
  return sys::write_file(kWiringFile, std::format("{} {} {:d} {:d}\n", wiring.link, wiring.address,
                                                  guessed, guessed6));
}

}  // namespace
}  // namespace esc::ruleset

int main(int argc, char** argv) {
  const esc::Status status = esc::ruleset::attach({argv + 1, argv + argc});
  if (!status) esc::sys::print_error("escapement-ruleset: {}\n", status.error().message);
  return status ? 0 : 1;
}
