// The guest's first program: mounts the lab's root and starts the harness there. Later, the kernel
// calls it in place of modprobe, which has to be told where the modules are.
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "harness/model/lab_paths.h"
#include "harness/vm/first_program.h"
#include "harness/vm/layout.h"

namespace esc::vm {
namespace {

// The initramfs cannot be pivoted away from, so the new root is moved on top of it.
void switch_root() {
  ::mkdir("/root", 0755);
  require(::mount(kRootTag, "/root", "9p", MS_RDONLY,
                  "trans=virtio,version=9p2000.L,cache=loose,access=any,msize=512000") == 0,
          "cannot mount the root over 9p");
  require(::chdir("/root") == 0 && ::mount(".", "/", nullptr, MS_MOVE, nullptr) == 0 &&
              ::chroot(".") == 0,
          "cannot switch roots");
}

int start(int argc, char** argv) {
  if (::getpid() == 1 && std::getenv(kGuestMark) != nullptr && ::access(kBootModules, F_OK) == 0) {
    load_boot_modules();
    switch_root();
    ::execl(model::kLabProgram, model::kLabProgram, kGuestWord, nullptr);
    require(false, model::kLabProgram);
  }
  if (argc == 4 && ::access(kGuestJobs, F_OK) == 0) {  // -q -- NAME
    ::setenv("PATH", std::string(model::kLabPath).c_str(), 1);
    ::execlp("modprobe", "modprobe", "-d", kGuestFolder, "--", argv[3], nullptr);
    require(false, "modprobe");
  }
  std::fputs("vm-init starts the vm lab's guest; it does nothing elsewhere\n", stderr);
  return 1;
}

}  // namespace
}  // namespace esc::vm

int main(int argc, char** argv) { return esc::vm::start(argc, argv); }
