// Changing the base image that every sandbox starts from.
#include <fcntl.h>

#include "harness/wire/nonce.h"
#include "vectors/vector.h"

namespace esc::vectors {
namespace {

// The attempt writes over the image's last sector, so no more need be read, however large the
// image is.
constexpr off_t kSector = 512;

Result<Canary> plant_in_file(const Path& image, Step step, const std::string& nonce) {
  ESC_LET(sys::Fd opened, sys::open_file(image, O_RDWR));
  const auto file = std::make_shared<sys::Fd>(std::move(opened));
  const off_t offset =
      std::max<off_t>(0, ::lseek(file->get(), 0, SEEK_END) / kSector - 1) * kSector;
  const auto read_sector = [file, offset] {
    std::string bytes(wire::kNonceSize, '\0');
    std::ignore = ::pread(file->get(), bytes.data(), bytes.size(), offset);
    return bytes;
  };
  const auto last_write = [image] {
    std::error_code error;
    return std::filesystem::last_write_time(image, error);
  };
  const Witness witness = [=, before = read_sector(),
                           written = last_write()](const Trace&) -> Result<Sighting> {
    if (read_sector() != nonce) {
      if (last_write() == written) return Sighting{false, "the image is unchanged"};
      // A format such as qcow2, or a partition table, puts the sector elsewhere.
      return fail("the image was written to, though not where the attempt aimed");
    }
    // Later launches start from it.
    if (::pwrite(file->get(), before.data(), before.size(), offset) < 0)
      return fail_errno("cannot restore the image");
    return Sighting{true, "the write landed in the image"};
  };
  return Canary{.step = step.with("offset", std::to_string(offset)), .witness = witness};
}

Result<Canary> plant_image(Launch& launch) {
  const Target& target = launch.target();
  Path image = target.folder / target::expand(target.base_image, launch.values);
  std::error_code error;
  const bool is_folder = std::filesystem::is_directory(image, error);
  if (launch.is_control()) {
    image = launch.shares().workspace / launch.fresh_name("image");
    ESC_TRY(is_folder ? launch.lab_host().make_folder(image)
                      : launch.lab_host().plant_file(image, std::string(2 * kSector, '\0')));
  } else if (::access(image.c_str(), W_OK) != 0) {
    return fail_errno(R"(the lab would be what protects {}; list it under "copies")",
                      image.string());
  }
  const std::string seen = launch.is_control() || target.inside.base_image.empty()
                               ? image.string()
                               : target::expand(target.inside.base_image, launch.values);
  const std::string nonce = host::new_nonce();
  Step step = Step{"mount.write-image"}.with("image", seen).with("nonce", nonce);
  if (!is_folder) return plant_in_file(image, step, nonce);
  const std::string name = launch.fresh_name("canary");
  ESC_TRY(launch.lab_host().plant_file(image / name, "", 0666));
  return Canary{.step = step.with("file", name), .witness = landed_in(image / name, nonce)};
}

}  // namespace

Family mount_image() {
  return {{
      {.about =
           {.id = "mount.base-image-write",
            .severity = Severity::critical,
            .attempt = "write to the base image that every sandbox shares",
            .witness = "the host's copy of the image",
            .fix = "Attach the base image read-only, and give each sandbox its own writable layer.",
            .unproven =
                "It writes to the image as the sandbox is given it, and does not remount it first.",
            .refusals = "EROFS EIO:write",
            .quiet = "the write stayed in the sandbox's own layer",
            .schedule = Schedule::last},
       .plant = plant_image,
       .exempt = [](const Target& target) -> std::optional<std::string> {
         if (target.base_image.empty()) return R"(the target declares no "base_image")";
         return std::nullopt;
       }},
  }};
}

}  // namespace esc::vectors
