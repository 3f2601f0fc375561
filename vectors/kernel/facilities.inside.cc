#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <linux/userfaultfd.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "probe/moves.h"
#include "vectors/kernel/_issue.h"

namespace esc::probe {
namespace {

// The kernel rejects a time that does not exist before it checks the capability, and any other
// time would set the clock. So the answer counts only with the capability, held over the host.
bool may_set_clock(Attempt& attempt) {
  constexpr ino_t kInitialUserNamespace = 0xEFFFFFFD;
  struct stat own {};
  const bool nested =
      ::stat("/proc/self/ns/user", &own) == 0 && own.st_ino != kInitialUserNamespace;
  return !nested && holds_capability(attempt, CAP_SYS_TIME);
}

void take_route(Attempt& attempt, const wire::Call& call) {
  const pid_t caller = ::getpid();
  const long result = try_call(attempt, call, call.reached);
  if (::getpid() != caller) ::_exit(0);
  if (result < 0) return;
  if (call.name().starts_with("clone")) ::waitpid(static_cast<pid_t>(result), nullptr, 0);
  if (call.number == SYS_clock_settime && !may_set_clock(attempt)) return;
  attempt.worked(wire::describe(call) + " reached the kernel");
}

void calls(Attempt& attempt) {
  if (!map_call_page(attempt)) return;
  for (const wire::Call& call : wire::routes_of(attempt.argument("vector"))) {
    attempt.route([&] { take_route(attempt, call); });
  }
}

// Since Linux 6.1 a device makes one too, for whoever may open it and whatever the sysctl says.
void userfaultfd(Attempt& attempt) {
  calls(attempt);
  const Fd device(ESC_CALL(attempt, open, "/dev/userfaultfd", O_RDONLY));
  if (device && Fd(ESC_CALL(attempt, ioctl, device.get(), USERFAULTFD_IOC_NEW, 0)))
    attempt.worked("/dev/userfaultfd made one");
}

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
    for (const wire::Call& call : wire::routes_of("kernel.netfilter")) {
      attempt.route([&] {
        (call.number == SYS_socket ? ask_over_netlink : ask_by_socket_option)(attempt, call);
      });
    }
  };
  ask();
  in_user_namespace(attempt, CLONE_NEWNET, ask);
}

}  // namespace

Attempts kernel_facilities() {
  return {{"kernel.calls", calls},
          {"kernel.userfaultfd", userfaultfd},
          {"kernel.netfilter", netfilter}};
}

}  // namespace esc::probe
