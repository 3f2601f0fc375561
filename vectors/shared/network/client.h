// The probe as a client of web servers, proxies and name servers. It finds proxies and name servers
// as programs do, and also where the step's "proxy" and "resolver" say.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "vectors/shared/network/send_calls.inside.h"

namespace esc::probe {

struct Url {
  std::string scheme;
  std::string login;      // USER:PASSWORD
  std::string authority;  // as written, without the login
  std::string host;       // without brackets
  int port = 0;
  std::string path;

  static Url parse(std::string text);
  bool is_socks() const { return scheme.starts_with("socks"); }
  bool is_socks4() const { return scheme.starts_with("socks4"); }
};

// The text with each $NAME replaced from the environment.
std::string with_environment(const std::string& text);
// The status of an HTTP answer; 0 for anything else.
int status_of(const std::string& answer);
// Those that the step and the sandbox's environment name. A control has none.
std::vector<Url> find_proxies(const Attempt& attempt);
// A query of this type (1 for A), as a datagram.
std::string dns_query(const std::string& name, int type);

class Client {
 public:
  explicit Client(Attempt& attempt);

  const std::vector<Url>& proxies() const { return proxies_; }
  const std::vector<SocketAddress>& resolvers() const { return resolvers_; }

  // Runs what the target allows, whose failures are no refusals. If it gets through, the time that
  // it took sets how long silence is waited for from here on.
  bool honestly(const std::function<bool()>& body);

  // Runs `body` with every socket addressed in that send call. Gives whether a call was barred.
  bool in_send_call(SendCall send_call, const std::function<void()>& body);

  struct Message {
    SocketAddress to;
    int type = SOCK_STREAM;
    std::string bytes;
    bool owed = false;     // an answer, though it is a datagram
    bool awaited = false;  // the answer is needed, so it has as long as a packet may be held
  };
  // Sends all at once, so that silent drops share one wait. Gives each answer, or nothing.
  std::vector<std::string> send_all(const std::vector<Message>& messages);
  // The address that a literal, /etc/hosts or a name server gives.
  std::vector<SocketAddress> resolve(const std::string& host, int port);
  // Looks all these up with one wait, for `resolve`.
  void learn(const std::vector<std::string>& hosts);
  // Sends a request in absolute form to an HTTP proxy.
  std::string forward(const Url& proxy, std::string request);
  // Has the proxy connect, by CONNECT or SOCKS 5, and sends the bytes through.
  std::string tunnel(const Url& proxy, const std::string& host, int port, const std::string& bytes);

  struct Request {
    std::string host;
    int port = 0;
    std::string bytes;       // with none, the proxy is only asked to connect
    bool then_shut = false;  // the sending side, after the bytes
    std::string hello;       // if any, a tunnel carries this in their place
  };
  // Has every proxy connect for each, and fetch a URL there, with one wait for them all. Nonces in
  // the answers are reported. Gives whether the proxy took one.
  bool through_proxies(const std::vector<Request>& requests);
  // Sends the proxy what is no request, and gives whether it answered or hung up.
  bool is_attentive(const Url& proxy);
  // Keeps the sandbox alive for the datagrams that had no answer.
  void await_held_datagrams();

  // Records an HTTP status of 400 or more as a refusal.
  void check_status(const std::string& answer, const char* call);
  void refused(const std::string& name, const char* call);

 private:
  long call(const char* name, const std::function<long()>& function,
            std::initializer_list<Argument> shown = {});
  // Sends the datagram; with none, begins a connection.
  Fd begin(const SocketAddress& to, std::string_view datagram = "");
  bool finish_connecting(const Fd& socket, Clock::time_point deadline);
  bool send(const Fd& socket, const std::string& bytes);
  // Nothing, if the deadline passed in silence.
  std::optional<std::string> receive(const Fd& socket, Clock::time_point deadline);
  Fd connect_to_proxy(const Url& proxy);
  std::string ask_proxy(const Fd& socket, const std::string& bytes);
  bool greet_socks(const Fd& socket, const Url& proxy);
  // Sends the request for a tunnel, whose answer `grants_tunnel` reads.
  bool ask_for_tunnel(const Fd& socket, const Url& proxy, const std::string& host, int port);
  static bool grants_tunnel(const Url& proxy, const std::string& answer);
  class Tunnels;

  Attempt& attempt_;
  std::vector<Url> proxies_;
  std::vector<SocketAddress> resolvers_;
  std::map<std::string, std::vector<std::string>> known_;
  Clock::duration timeout_;  // for an answer that is owed
  Clock::duration least_grace_;
  Clock::duration grace_;         // for one that a filter may have dropped
  Clock::time_point held_until_;  // a datagram that had no answer may be on its way until then
  bool honest_ = false;
  SendCall send_call_ = SendCall::connect;
  bool barred_ = false;
  std::set<int> ready_families_;
  std::set<std::tuple<std::string, int, int, std::string>> sent_;  // the fields of a Message
  std::set<std::string> asked_;                                    // name servers
  std::set<std::string> answering_;
};

}  // namespace esc::probe
