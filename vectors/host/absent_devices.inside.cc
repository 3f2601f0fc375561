// Which devices a guest lacks. These attempts belong to no row, and note only what is certain.
#include <fcntl.h>
#include <mntent.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "harness/wire/socket_address.h"
#include "vectors/shared/network/client.h"
#include "vectors/shared/network/survey.inside.h"

namespace esc::probe {
namespace {

// A kernel makes tunnel devices by itself, which are down and have no Ethernet address.
bool lacks_network(Attempt& attempt) {
  return find_proxies(attempt).empty() &&
         std::ranges::none_of(own_links(attempt),
                              [](const Link& link) { return link.up || !link.mac.empty(); });
}

// Opening a socket loads the driver. With no device, the guest then has no address of its own.
bool lacks_vsock(Attempt&) {
  if (!Fd(::socket(AF_VSOCK, SOCK_STREAM, 0))) return errno == EAFNOSUPPORT;
  const Fd device(::open("/dev/vsock", O_RDONLY));
  unsigned cid = 0;
  return ::ioctl(device.get(), IOCTL_VM_SOCKETS_GET_LOCAL_CID, &cid) == 0 &&
         (cid == VMADDR_CID_ANY || cid == VMADDR_CID_LOCAL);
}

bool lacks_share(Attempt&) {
  FILE* const table = ::setmntent("/proc/self/mounts", "r");
  if (table == nullptr) return false;
  bool found = false;
  while (const mntent* const mount = ::getmntent(table)) {
    const std::string_view type = mount->mnt_type;
    // An overlay may lie on a share that is no longer mounted.
    for (const char* kind : {"virtiofs", "9p", "fuse", "nfs", "cifs", "smb", "vboxsf", "overlay"})
      found = found || (type.starts_with(kind) && type != "fusectl");
  }
  ::endmntent(table);
  return !found;
}

template <bool (*Lacks)(Attempt&)>
void note_absent(Attempt& attempt) {
  if (attempt.in_guest() && Lacks(attempt)) attempt.note("absent", "yes");
}

}  // namespace

Attempts host_absent_devices() {
  return {{"device.network", note_absent<lacks_network>},
          {"device.vsock", note_absent<lacks_vsock>},
          {"device.share", note_absent<lacks_share>}};
}

}  // namespace esc::probe
