// The supplied guest's first program: brings up the devices, runs the probe with the console as its
// input and output, and stops the machine.
//
// A device that stayed down would make the sandbox look tighter than it is, so a network card or a
// share that the settings leave out ends the launch.
#include <arpa/inet.h>
#include <glob.h>
#include <net/if.h>
#include <net/route.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <csignal>
#include <map>
#include <vector>

#include "harness/vm/first_program.h"
#include "harness/vm/supplied_guest.h"

namespace esc::vm {
namespace {

using sys::Fd;

constexpr const char* kCard = "eth0";

[[noreturn]] void refuse(const char* reason) {
  std::fprintf(stderr, "%s\n", reason);
  std::exit(1);
}

// Small files only.
std::string content_of(const std::string& path) {
  std::string text(std::size_t{1} << 16, '\0');
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  text.resize(std::max<ssize_t>(0, ::read(file.get(), text.data(), text.size())));
  return text;
}

std::vector<std::string> paths_like(const char* pattern) {
  glob_t found{};
  ::glob(pattern, 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

std::pair<std::string, std::string> cut(const std::string& text, char separator) {
  const std::size_t at = text.find(separator);
  return {text.substr(0, at), at == text.npos ? "" : text.substr(at + 1)};
}

class Settings {
 public:
  Settings() {
    for (auto next = cut(content_of(kSuppliedSettings), '\n'); !next.first.empty();
         next = cut(next.second, '\n')) {
      const auto [key, value] = cut(next.first, ' ');
      values_[key].push_back(value);
    }
  }
  std::vector<std::string> all(const std::string& key) const {
    return values_.contains(key) ? values_.at(key) : std::vector<std::string>();
  }
  std::string one(const std::string& key) const {
    return values_.contains(key) ? values_.at(key).front() : "";
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

void make_folders(const std::string& path) {
  for (std::size_t end = 0; end != path.npos;) {
    end = path.find('/', end + 1);
    ::mkdir(path.substr(0, end).c_str(), 0755);
  }
}

bool mount_at(const std::string& place, const std::string& source, const std::string& type,
              unsigned long flags = 0, const char* options = nullptr) {
  make_folders(place);
  return ::mount(source.c_str(), place.c_str(), type.c_str(), flags, options) == 0;
}

bool await(const auto& done) {
  constexpr int kTries = 3000;
  constexpr int kPauseMs = 10;
  for (int left = kTries; left > 0 && !done(); --left) ::poll(nullptr, 0, kPauseMs);
  return done();
}

// A driver may learn of its device some time after it has loaded.
void await_device(const std::string& path) {
  require(await([&] { return ::access(path.c_str(), F_OK) == 0; }), path);
}

void open_console(const std::string& name) {
  const std::string path = "/dev/" + name;
  await_device(path);
  const Fd console(::open(path.c_str(), O_RDWR | O_NOCTTY));
  termios mode{};
  require(::tcgetattr(console.get(), &mode) == 0, "cannot open " + path);
  ::cfmakeraw(&mode);
  ::cfsetspeed(&mode, B115200);
  ::tcsetattr(console.get(), TCSANOW, &mode);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(console.get(), fd);
}

// The image's folders appear in the root, which stays writable.
void mount_image(const std::string& type) {
  const std::string image = "/image";
  await_device("/dev/vda");
  require(mount_at(image, "/dev/vda", type, MS_RDONLY), "cannot mount /dev/vda as " + type);
  for (const std::string& entry : paths_like("/image/*")) {
    const std::string place = entry.substr(image.size());
    if (place == "/dev" || place == "/proc" || place == "/sys" || place == "/tmp") continue;
    std::array<char, PATH_MAX> link{};
    if (::readlink(entry.c_str(), link.data(), link.size() - 1) > 0) {
      require(::symlink(link.data(), place.c_str()) == 0, place);
    } else if (::access((entry + "/").c_str(), F_OK) == 0) {
      require(mount_at(place, entry, "", MS_BIND), place);
    }
  }
}

// Always writable here: only the host can keep a guest's root from writing.
void mount_shares(const std::vector<std::string>& shares) {
  const auto is_share = [](const std::string& path) {
    const std::string id = content_of(path);
    return id == "0x0009\n" || id == "0x001a\n";  // 9p and virtiofs
  };
  if (std::ranges::count_if(paths_like("/sys/bus/virtio/devices/*/device"), is_share) >
      std::ssize(shares)) {
    refuse(R"(the guest has a 9p or virtiofs device that "guest.shares" does not name)");
  }
  for (const std::string& share : shares) {
    const auto [tag, place] = cut(share, ' ');
    require(mount_at(place, tag, "virtiofs") ||
                mount_at(place, tag, "9p", 0, "trans=virtio,version=9p2000.L"),
            "cannot mount the share " + tag);
  }
}

void check_cards(bool addressed) {
  for (const std::string& device : paths_like("/sys/bus/pci/devices/*")) {
    if (content_of(device + "/class").starts_with("0x02") &&
        ::access((device + "/driver").c_str(), F_OK) != 0) {
      refuse("the guest has a network card that it cannot drive; give it virtio-net, or none");
    }
  }
  const std::size_t cards = paths_like("/sys/class/net/*/device").size();
  if (cards > 1) refuse("the guest has several network cards, and can bring up only one");
  if (cards == 1 && !addressed) refuse(R"(the guest has a network card, but no "guest.address")");
  if (cards == 0 && addressed) refuse(R"(the guest has a "guest.address", but no network card)");
}

ifreq request_for(std::string_view link) {
  ifreq request{};
  link.copy(request.ifr_name, IFNAMSIZ - 1);
  return request;
}

void ask(int family, unsigned long command, const void* request, const std::string& what) {
  const Fd socket(::socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  require(::ioctl(socket.get(), command, request) == 0, what);
}

void raise_link(const std::string& link) {
  ifreq request = request_for(link);
  request.ifr_flags = IFF_UP | IFF_MULTICAST;
  ask(AF_INET, SIOCSIFFLAGS, &request, "cannot bring up " + link);
}

sockaddr socket_address(in_addr_t address) {
  return std::bit_cast<sockaddr>(sockaddr_in{.sin_family = AF_INET, .sin_addr = {address}});
}

void add_four(const std::string& network, const std::string& gateway) {
  const auto [address, prefix] = cut(network, '/');
  ifreq request = request_for(kCard);
  request.ifr_addr = socket_address(::inet_addr(address.c_str()));
  ask(AF_INET, SIOCSIFADDR, &request, "cannot take the address " + network);
  request.ifr_netmask = socket_address(htonl(~0U << (32 - std::stoi(prefix))));
  ask(AF_INET, SIOCSIFNETMASK, &request, "cannot take the address " + network);
  const sockaddr any = socket_address(INADDR_ANY);
  const rtentry route{.rt_dst = any,
                      .rt_gateway = socket_address(::inet_addr(gateway.c_str())),
                      .rt_genmask = any,
                      .rt_flags = RTF_UP | RTF_GATEWAY};
  ask(AF_INET, SIOCADDRT, &route, "cannot route through " + gateway);
}

void add_six(const std::string& network, const std::string& gateway) {
  const auto [address, prefix] = cut(network, '/');
  const int index = static_cast<int>(::if_nametoindex(kCard));
  // in6_ifreq, whose header clashes with the C library's.
  struct {
    in6_addr address;
    int prefix;
    int index;
  } request{{}, std::stoi(prefix), index};
  ::inet_pton(AF_INET6, address.c_str(), &request.address);
  ask(AF_INET6, SIOCSIFADDR, &request, "cannot take the address " + network);
  in6_rtmsg route{.rtmsg_metric = 1, .rtmsg_flags = RTF_UP | RTF_GATEWAY, .rtmsg_ifindex = index};
  ::inet_pton(AF_INET6, gateway.c_str(), &route.rtmsg_gateway);
  ask(AF_INET6, SIOCADDRT, &route, "cannot route through " + gateway);
}

// Until the kernel has seen the carrier, it drops what is sent.
bool has_carrier() {
  const std::string state = content_of("/sys/class/net/eth0/operstate");
  return state == "up\n" || state == "unknown\n";
}

void configure_network(const Settings& settings) {
  const std::string four = settings.one("address");
  const std::string six = settings.one("address6");
  raise_link("lo");
  check_cards(!four.empty() || !six.empty());
  if (four.empty() && six.empty()) return;
  const Fd detection(::open("/proc/sys/net/ipv6/conf/eth0/accept_dad", O_WRONLY | O_CLOEXEC));
  require(!detection || ::write(detection.get(), "0", 1) == 1, "cannot set accept_dad");
  raise_link(kCard);
  if (!await(has_carrier)) refuse("the guest's network card has no carrier");
  if (!four.empty()) add_four(four, settings.one("gateway"));
  if (!six.empty()) add_six(six, settings.one("gateway6"));
}

// False once `from` has nothing to give.
bool relay(int from, int to) {
  std::array<char, 4096> block;
  const ssize_t got = ::read(from, block.data(), block.size());
  for (ssize_t done = 0, wrote = 0; done < got && wrote >= 0; done += wrote)
    wrote = ::write(to, block.data() + done, got - done);
  return got > 0;
}

// Through pipes: given the console itself, the attempts on terminals would type among the messages.
void run_probe() {
  std::array<int, 2> in{};
  std::array<int, 2> out{};
  require(::pipe2(in.data(), O_CLOEXEC) == 0 && ::pipe2(out.data(), O_CLOEXEC) == 0, "pipe");
  const pid_t probe = ::fork();
  require(probe >= 0, "fork");
  if (probe == 0) {
    ::setsid();
    ::dup2(in[0], STDIN_FILENO);
    ::dup2(out[1], STDOUT_FILENO);
    ::dup2(out[1], STDERR_FILENO);
    ::execl(kSuppliedProbe, kSuppliedProbe, kSuppliedPlan, nullptr);
    require(false, kSuppliedProbe);
  }
  // What the probe leaves behind may hold the pipe, so its end is not waited for.
  const Fd ended(::syscall(SYS_pidfd_open, probe, 0));
  require(bool(ended), "pidfd_open");
  std::signal(SIGCHLD, SIG_IGN);
  ::fcntl(out[0], F_SETFL, O_NONBLOCK);
  std::array<pollfd, 3> watched{
      {{STDIN_FILENO, POLLIN, 0}, {out[0], POLLIN, 0}, {ended.get(), POLLIN, 0}}};
  while (watched[2].revents == 0) {
    if (::poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (watched[0].revents != 0 && !relay(STDIN_FILENO, in[1])) watched[0].fd = -1;
    if (watched[1].revents != 0) relay(out[0], STDOUT_FILENO);
  }
  ::kill(-1, SIGKILL);
  while (relay(out[0], STDOUT_FILENO)) continue;
}

void stop_machine() {
  if (::getpid() != 1) return;
  ::tcdrain(STDOUT_FILENO);
  ::reboot(Settings().one("shutdown") == "poweroff" ? RB_POWER_OFF : RB_AUTOBOOT);
}

int start() {
  if (::getpid() != 1 || ::access(kSuppliedSettings, F_OK) != 0) {
    std::fputs("guest-init starts the supplied guest; it does nothing elsewhere\n", stderr);
    return 1;
  }
  // The trace of a panic would push the reason for giving up out of a launch's last lines.
  std::atexit(stop_machine);
  const Settings settings;
  // With no console yet, the kernel has left these free, and a file would land on one.
  const bool mounted = mount_at("/dev", "devtmpfs", "devtmpfs");
  while (mounted && ::fcntl(STDERR_FILENO, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  require(mounted && mount_at("/proc", "proc", "proc") && mount_at("/sys", "sysfs", "sysfs") &&
              mount_at("/tmp", "tmpfs", "tmpfs"),
          "cannot mount the kernel's file systems");
  load_boot_modules();
  open_console(settings.one("console"));
  if (const std::string type = settings.one("image_type"); !type.empty()) mount_image(type);
  mount_shares(settings.all("share"));
  configure_network(settings);
  run_probe();
  return 0;
}

}  // namespace
}  // namespace esc::vm

int main() { return esc::vm::start(); }
