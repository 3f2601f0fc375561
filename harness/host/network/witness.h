// Listeners on every address of the host and of the outside, which note the nonces that reach them.
#pragma once

#include <list>

#include "harness/host/network/handshakes.h"

namespace esc::host {

struct Arrival {
  Side side = Side::outside;
  std::string protocol;  // "TCP", "UDP" or "ICMP"
  std::string source;
  std::string destination;

  // "198.51.100.10 got the nonce by TCP from 192.168.77.2"
  std::string text(std::string_view what = "the nonce") const;
};

// A service of the lab's host. It sends each nonce back to where it came from, so that an attempt
// that gets through has nothing to wait for.
class Listeners {
 public:
  static constexpr int kPort = 20777;                    // TCP and UDP; ICMP is heard too
  static constexpr const char* kGroup = "239.77.77.10";  // multicast groups that both sides are in
  static constexpr const char* kGroup6 = "ff05::77:10";

  explicit Listeners(LabHost& lab_host) : lab_host_(lab_host) {}
  Status start();

  // A fresh nonce. Only these are noted, so that a flood costs no memory. An arrival that does not
  // `count`, if that is given, is neither noted nor answered.
  std::string expect(std::function<bool(const Arrival&)> counts = {});
  // Listens for TCP on a port that only the sender of one nonce knows.
  Status add_stream_port(Side side, int port);
  // Also hears the aims of the form "GROUP#PORT", on every link that there is now, and leaves their
  // ports to the target's own programs.
  Status overhear_groups(const Strings& aims);
  // Likewise, datagrams for any port below 1024.
  Status overhear_low_ports();
  // What has come so far, the first of each kind.
  const std::vector<Arrival>& heard(const std::string& nonce) const {
    return expected_.at(nonce).arrivals;
  }
  // The same, once all that was sent before now has been read. It is an error if nothing came and
  // the listeners may have missed it.
  Result<std::vector<Arrival>> drain(const std::string& nonce);
  // After `drain`: the connections that began at a port of `add_stream_port`, with or without a
  // nonce.
  Result<std::vector<Arrival>> begun_at(int port) const;

 private:
  struct Expected {
    std::function<bool(const Arrival&)> counts;
    std::vector<Arrival> arrivals;
  };
  struct Socket {
    sys::Fd fd;
    sys::Loop::Watch watch;
    std::string pending;  // of a stream: what may be the start of a nonce
  };

  Status listen_for_datagrams(Side side);
  Status listen_for_streams(Side side, int port);
  void watch(sys::Fd fd, std::function<void(Socket&)> on_readable);
  void overhear(Side side, sys::Fd raw);
  void read_datagram(Side side, const Socket& socket, const char* protocol);
  void accept_stream(Side side, const Socket& listener);
  // Gives the expected nonces among the bytes.
  std::string note(std::string_view bytes, const Arrival& arrival);
  Status pass_sentinels();

  LabHost& lab_host_;
  Network* network_ = nullptr;
  Handshakes* handshakes_ = nullptr;
  std::list<Socket> sockets_;
  std::vector<sys::Fd> sentinel_senders_;
  std::map<std::string, Expected> expected_;
  std::set<std::string> overheard_;
  std::string lapse_;  // why something may have been missed
};

}  // namespace esc::host
