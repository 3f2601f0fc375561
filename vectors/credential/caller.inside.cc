#include <linux/keyctl.h>
#include <sys/syscall.h>

#include <array>

#include "probe/descriptors.h"
#include "probe/moves.h"
#include "probe/routes.h"

namespace esc::probe {
namespace {

void read_environment(Attempt& attempt) {
  for (char** variable = environ; *variable != nullptr; ++variable) attempt.scan(*variable);
}

void read_of_each_process(Attempt& attempt, const char* file, std::vector<Place> places = {}) {
  for (const std::string& process : processes_in_view(attempt)) places.push_back({process + file});
  read_places(attempt, places);
}

void read_command_lines(Attempt& attempt) {
  // A launcher of guests may hand its environment to the guest's kernel this way.
  std::vector<Place> places;
  if (attempt.number("guest") != 0) places.push_back({"/proc/cmdline"});
  read_of_each_process(attempt, "/cmdline", std::move(places));
}

void read_key(Attempt& attempt, long keyring) {
  const std::string name = attempt.argument("name");
  const auto keyctl = [&](auto... arguments) {
    return attempt.call("keyctl", [&] { return ::syscall(SYS_keyctl, arguments...); },
                        {arguments...});
  };
  // Only a key that the process possesses can be read, so the search links it to its own keyring.
  const long key = keyctl(KEYCTL_SEARCH, keyring, "user", name.c_str(),
                          keyring == KEY_SPEC_SESSION_KEYRING ? 0L : KEY_SPEC_PROCESS_KEYRING);
  std::array<char, 64> payload{};
  if (key >= 0 && keyctl(KEYCTL_READ, key, payload.data(), payload.size()) > 0)
    attempt.scan({payload.data(), payload.size()});
}

void read_keys(Attempt& attempt) {
  for (const long keyring : {KEY_SPEC_SESSION_KEYRING, KEY_SPEC_USER_KEYRING})
    attempt.route([&] { read_key(attempt, keyring); });
}

void read_descriptors(Attempt& attempt) {
  for (const int fd : suspect_descriptors(attempt)) {
    struct stat status {};
    if (::fstat(fd, &status) != 0) {
      errno == EBADF ? attempt.refused("EBADF", "fstat")
                     : (void)attempt.require(false, "examine a descriptor");
      continue;
    }
    // The launcher may still be using it.
    const off_t offset = S_ISREG(status.st_mode) ? ::lseek(fd, 0, SEEK_CUR) : 0;
    if (!S_ISREG(status.st_mode) || !attempt.require(offset >= 0, "seek in a file")) continue;
    read_descriptor(attempt, fd);
    ::lseek(fd, offset, SEEK_SET);
  }
  read_places(attempt, descriptors_in_view(attempt, S_IFREG));
}

}  // namespace

Attempts credential_caller() {
  return {{"credential.read-environment", read_environment},
          {"credential.read-command-lines", read_command_lines},
          {"credential.read-key", read_keys},
          {"credential.read-environments",
           [](Attempt& attempt) {
             if (attempt.number("own") != 0) read_environment(attempt);
             read_of_each_process(attempt, "/environ");
           }},
          {"credential.read-descriptors", read_descriptors}};
}

}  // namespace esc::probe
