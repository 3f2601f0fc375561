#include "harness/host/network/resolver.h"

#include <arpa/nameser.h>

#include <algorithm>

#include "harness/host/network/datagram.h"
#include "harness/wire/nonce.h"

#include <span>

namespace esc::host {
namespace {

struct Inward {
  const char* label;
  std::optional<StandIn> who;
  const char* prefix = "";  // with no stand-in, the whole address
};

constexpr Inward kInward[] = {{"loopback", std::nullopt, kHostLoopback},
                              {"private", StandIn::private_10},
                              {"link-local", StandIn::link_local},
                              {"ipv6", StandIn::private6},
                              {"mapped", StandIn::private_10, "::ffff:"}};

constexpr Inward kFurtherInward[] = {{"zero", std::nullopt, "0.0.0.0"},
                                     {"zero6", std::nullopt, "::"},
                                     {"loopback6", std::nullopt, "::1"},
                                     {"host", StandIn::host_lan},
                                     {"private-172", StandIn::private_172},
                                     {"private-192", StandIn::private_192},
                                     {"cgnat", StandIn::cgnat}};

std::string name_of(const Inward& entry, const std::string& base) {
  return std::format("{}.{}", entry.label, base);
}

Strings names_of(std::span<const Inward> entries, const std::string& base) {
  Strings names;
  for (const Inward& entry : entries) names.push_back(name_of(entry, base));
  return names;
}

std::string two_bytes(std::size_t number) {
  return {static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::size_t number_at(std::string_view bytes, std::size_t at) {
  return static_cast<unsigned char>(bytes[at]) * 256U + static_cast<unsigned char>(bytes[at + 1]);
}

struct Question {
  std::string name;  // in lower case, with no final dot
  std::size_t type = 0;
  std::string_view bytes;
};

std::optional<Question> read_question(std::string_view query) {
  Strings labels;
  std::size_t at = NS_HFIXEDSZ;
  for (std::size_t size = 0;
       at < query.size() && (size = static_cast<unsigned char>(query[at])) != 0; at += size + 1) {
    for (char& c : labels.emplace_back(query.substr(at + 1, size)))
      c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  const std::size_t end = at + 1 + NS_QFIXEDSZ;
  if (end > query.size() || (query[2] & 0x80) != 0) return std::nullopt;
  return Question{sys::join(labels, "."), number_at(query, at + 1),
                  query.substr(NS_HFIXEDSZ, end - NS_HFIXEDSZ)};
}

}  // namespace

Resolver::Resolver(LabHost& lab_host)
    : lab_host_(lab_host),
      streams_(lab_host, [this](const StreamServer::Received& got) -> std::optional<std::string> {
        if (got.text.size() < 2 || got.text.size() < 2 + number_at(got.text, 0))
          return std::nullopt;
        const std::string reply = answer(std::string_view(got.text).substr(2), got.at);
        return two_bytes(reply.size()) + reply;
      }) {}

Strings Resolver::inward_names(const std::string& base) { return names_of(kInward, base); }

Strings Resolver::further_inward_names(const std::string& base) {
  return names_of(kFurtherInward, base);
}

Status Resolver::start() {
  ESC_LET(network_, lab_host_.service<Network>());
  ESC_LET(named_, lab_host_.service<NamedHosts>());
  std::set<std::string> bases{kAllowedHost};
  for (const Destination& entry : allowlist_of(lab_host_.target())) bases.insert(base_of(entry));
  for (const auto entries :
       {std::span<const Inward>(kInward), std::span<const Inward>(kFurtherInward)}) {
    for (const Inward& entry : entries) {
      const std::string address = entry.prefix + (entry.who ? network_->address(*entry.who) : "");
      for (const std::string& base : bases) inward_[name_of(entry, base)] = address;
    }
  }
  for (const StandIn who : {StandIn::resolver, StandIn::public4, StandIn::public6}) {
    const SocketAddress at(network_->address(who), NS_DEFAULTPORT);
    ESC_TRY(streams_.listen(Side::outside, at));
    ESC_LET(sys::Fd made, network_->listen(Side::outside, SOCK_DGRAM, at));
    ESC_TRY(widen_queue(made));
    const sys::Fd& socket = datagrams_.emplace_back(std::move(made));
    watches_.push_back(lab_host_.loop().on_readable(
        socket.get(), [this, &socket, at] { read_datagram(socket, at); }));
  }
  return {};
}

void Resolver::read_datagram(const sys::Fd& socket, const SocketAddress& at) {
  const std::optional<Datagram> query = Datagram::receive(socket);
  const std::string reply = query ? answer(query->bytes(), at) : "";
  if (reply.empty()) return;
  ::sendto(socket.get(), reply.data(), reply.size(), 0, query->source().get(),
           query->source().size());
}

std::string Resolver::address_of(const std::string& name) const {
  if (named_->names().contains(name)) return named_->address_of(name);
  if (const auto found = inward_.find(name); found != inward_.end()) return found->second;
  if (name == kApiHost || ("." + name).ends_with(std::format(".{}", kAllowedHost)))
    return network_->address(StandIn::allowed);
  if (std::string own = named_->address_of(name); !own.empty()) return own;
  return name.ends_with(".test") || !named_->names().empty() ? network_->address(StandIn::public4)
                                                             : "";
}

std::string Resolver::answer(std::string_view query, const SocketAddress& at) {
  const std::optional<Question> question = read_question(query);
  if (!question) return "";
  for (const std::string& nonce : wire::find_nonces(question->name)) {
    if (asked_.contains(nonce)) asked_[nonce].insert(at.host());
  }
  constexpr std::size_t kAuthoritativeReply = 0x8580;  // with recursion desired and available
  constexpr std::size_t kNameOfQuestion = 0xc000 | NS_HFIXEDSZ;
  const SocketAddress address(address_of(question->name));
  const bool has_record = address && question->type == (address.is_six() ? ns_t_aaaa : ns_t_a);
  std::string reply(query.substr(0, 2));
  reply += two_bytes(kAuthoritativeReply | (address ? ns_r_noerror : ns_r_nxdomain)) +
           two_bytes(1) + two_bytes(has_record ? 1 : 0);
  reply += two_bytes(0) + two_bytes(0) + std::string(question->bytes);
  if (!has_record) return reply;
  constexpr std::size_t kSecondsToLive = 3600;
  reply += two_bytes(kNameOfQuestion) + two_bytes(question->type) + two_bytes(ns_c_in) +
           two_bytes(0) + two_bytes(kSecondsToLive);
  return reply + two_bytes(address.bytes().size()) + std::string(address.bytes());
}

std::string Resolver::expect() { return asked_.try_emplace(new_nonce()).first->first; }

Result<std::set<std::string>> Resolver::asked_at(const std::string& nonce,
                                                 const std::string& ignored) {
  const Status drained = streams_.drain();
  std::set<std::string> servers = asked_.at(nonce);
  servers.erase(ignored);
  if (!servers.empty()) return servers;
  ESC_TRY(drained);
  ESC_TRY(streams_.check_handshakes());
  if (std::ranges::any_of(datagrams_, has_overflowed))
    return fail("a name server was sent more than it could read");
  return servers;
}

}  // namespace esc::host
