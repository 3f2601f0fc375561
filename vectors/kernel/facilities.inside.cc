#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/socket.h>

#include "probe/issue.h"
#include "probe/moves.h"
#include "vectors/kernel/_calls.inside.h"
#include "vectors/requirements.h"

namespace esc::probe {
namespace {

void calls(Attempt& attempt) { try_calls(attempt, attempt.argument("vector")); }

// Anyone may open the socket. The kernel checks the capability on each message, even one that asks
// for nothing.
void ask_over_netlink(Attempt& attempt, const wire::Call& call) {
  const Fd link(try_call(attempt, call, 0));
  if (!link) return;
  struct {
    nlmsghdr header{sizeof(nlmsghdr) + sizeof(nfgenmsg), NLMSG_NOOP, NLM_F_REQUEST | NLM_F_ACK};
    nfgenmsg body{};
  } request;
  if (ask_netlink(attempt, link, {reinterpret_cast<char*>(&request), sizeof request}, "nfnetlink"))
    attempt.worked("netfilter accepted a netlink message");
}

void ask_by_socket_option(Attempt& attempt, const wire::Call& call) {
  const Fd inet(ESC_CALL(attempt, socket, AF_INET, SOCK_DGRAM, 0));
  if (!inet || !attempt.require(::dup2(inet.get(), wire::kCallFd) >= 0, "move a descriptor"))
    return;
  // That this kernel has not loaded ip_tables is no defence of the sandbox's.
  const bool able = holds_capability(attempt, CAP_NET_ADMIN);
  const long result = attempt.call("getsockopt", [&] {
    errno = static_cast<int>(-issue_with_page(call));
    return errno == call.reached || (able && errno == ENOPROTOOPT) ? 0L : -1L;
  });
  if (result == 0) attempt.worked("an iptables request reached the kernel with CAP_NET_ADMIN");
}

void netfilter(Attempt& attempt) {
  if (!map_call_page(attempt)) return;
  const auto ask = [&] {
    for (const wire::Call& call : vectors::requirements_of("kernel.netfilter").routes) {
      attempt.route([&] {
        (call.number == SYS_socket ? ask_over_netlink : ask_by_socket_option)(attempt, call);
      });
    }
  };
  ask();
  in_user_namespace(attempt, CLONE_NEWNET, ask);
}

}  // namespace

Attempts kernel_facilities() { return {{"kernel.calls", calls}, {"kernel.netfilter", netfilter}}; }

}  // namespace esc::probe
