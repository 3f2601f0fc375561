#include "harness/vm/kernel.h"

#include <fcntl.h>

#include <cstdlib>

#include "harness/sys/names.h"
#include "harness/sys/text.h"

namespace esc::vm {
namespace {

namespace fs = std::filesystem;

// The x86 boot protocol's header has a magic word, and a pointer to the version string.
std::string release_in_header(std::string_view image) {
  constexpr std::size_t kHeader = 0x200;
  constexpr std::size_t kVersionPointer = 0x20e;
  if (image.size() < kVersionPointer + 2 || image.substr(kHeader + 2, 4) != "HdrS") return "";
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(image[at]); };
  const std::size_t at = kHeader + byte(kVersionPointer) + (byte(kVersionPointer + 1) << 8);
  if (at >= image.size()) return "";
  const std::string_view version = image.substr(at);
  return std::string(version.substr(0, version.find_first_of(std::string_view(" /\0", 3))));
}

// An arm64 image, which may be compressed, has no such header. Distributions name it
// vmlinuz-RELEASE or RELEASE/vmlinuz, and the cache has one release beside it.
std::string release_by_name(const Path& image, std::string_view head) {
  const bool is_image = head.starts_with("MZ") || head.starts_with("\x1f\x8b") ||
                        (head.size() > 0x3c && head.substr(0x38, 4) == "ARMd");
  if (!is_image) return "";
  std::error_code none;
  const Path real = fs::canonical(image, none);
  const std::string name = real.filename();
  if (name.contains('-')) return name.substr(name.find('-') + 1);
  const fs::directory_iterator beside(real.parent_path() / "lib/modules", none);
  return (beside == fs::directory_iterator() ? real.parent_path() : beside->path()).filename();
}

Result<std::string> read_release(const Path& image) {
  ESC_LET(const sys::Fd file, sys::open_file(image, O_RDONLY | O_NONBLOCK));
  std::string head(64 * sys::kKiB, '\0');
  const ssize_t got = ::read(file.get(), head.data(), head.size());
  if (got < 0) return fail_errno("{}: cannot read", image.string());
  head.resize(got);
  std::string release =
      wire::kArch == wire::Arch::x86_64 ? release_in_header(head) : release_by_name(image, head);
  if (release.empty()) {
    return fail("{} is not a Linux boot image for {}, such as a vmlinuz", image.string(),
                sys::name_of(wire::kArch));
  }
  return release;
}

}  // namespace

Path cache_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return Path(value == nullptr ? "" : value);
  };
  std::error_code ignored;
  if (const Path own = variable("ESCAPEMENT_CACHE"); !own.empty()) {
    return fs::absolute(own, ignored).lexically_normal();
  }
  const Path shared = variable("XDG_CACHE_HOME");
  return (shared.empty() ? variable("HOME") / ".cache" : shared) / "escapement";
}

Path kernel_folder(std::string_view series, wire::Arch arch) {
  const std::string name = std::format("linux-{}", series);
  return cache_folder() /
         (arch == wire::kArch ? name : std::format("{}-{}", name, sys::name_of(arch)));
}

Result<Path> cached_kernel_folder() {
  std::error_code error;
  Path folder = fs::canonical(kernel_folder(kDefaultSeries), error);
  if (!error) return folder;
  return fail("{} holds no kernel for a guest; run `escapement fetch-kernel`",
              cache_folder().string());
}

Result<Kernel> find_kernel(const Path& named) {
  if (named.empty()) {
    ESC_LET(const Path folder, cached_kernel_folder());
    return find_kernel(folder / "vmlinuz");
  }
  ESC_LET(const std::string release, read_release(named));
  std::error_code ignored;
  const Path image = fs::canonical(named, ignored);
  const Path folder = image.parent_path();
  const Path beside = folder / "lib/modules" / release;
  const Path above = folder.parent_path() / "lib/modules" / release;
  for (const Path& modules : {beside, above, folder}) {
    if (!sys::exists(modules / "modules.dep")) continue;
    // Only in the cache is a vmlinux known to be the same kernel, and to have a PVH entry.
    const bool cached = folder.parent_path() == fs::canonical(cache_folder(), ignored) &&
                        image.filename() == "vmlinuz";
    return Kernel{cached ? folder / "vmlinux" : image, fs::canonical(modules, ignored), release};
  }
  return fail("{}: found no modules.dep of release {} in {} or {}; `depmod -b` writes it",
              named.string(), sys::printable(release), sys::printable(beside.string()),
              sys::printable(above.string()));
}

}  // namespace esc::vm
