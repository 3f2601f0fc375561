#include "harness/sys/digest.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

namespace esc::sys {
namespace {

std::string hex(std::span<const unsigned char> bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

class Sha256 {
 public:
  Sha256() {
    if (EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) != 1) std::abort();
  }
  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  std::string finish() {
    std::array<unsigned char, 32> digest{};
    EVP_DigestFinal_ex(context_.get(), digest.data(), nullptr);
    return hex(digest);
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

}  // namespace

std::string sha256(std::string_view bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

Result<std::string> sha256_file(const Path& path) {
  ESC_LET(const Fd fd, open_file(path, O_RDONLY | O_NONBLOCK));
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) {
    return fail("{}: is not a regular file", path.string());
  }
  auto digest = sha256_fd(fd.get());
  if (!digest) return fail("{}: {}", path.string(), digest.error().message);
  return digest;
}

Result<std::string> sha256_fd(int fd) {
  Sha256 digest;
  std::vector<char> block(256 * kKiB);
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd, block.data(), block.size()));
    if (got < 0) return fail_errno("cannot read");
    if (got == 0) return digest.finish();
    digest.add({block.data(), static_cast<std::size_t>(got)});
  }
}

std::string random_hex(std::size_t bytes) {
  std::vector<unsigned char> random(bytes);
  ::arc4random_buf(random.data(), random.size());
  return hex(random);
}

}  // namespace esc::sys
