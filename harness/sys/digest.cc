// The EVP interface first sets up every algorithm, a millisecond or two in each process.
#define OPENSSL_API_COMPAT 10101

#include "harness/sys/digest.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <format>

#include <array>
#include <cstdlib>
#include <span>
#include <vector>

namespace esc::sys {
namespace {

std::string hex(std::span<const unsigned char> bytes) {
  std::string digits;
  for (const unsigned char byte : bytes) digits += std::format("{:02x}", byte);
  return digits;
}

class Sha256 {
 public:
  Sha256() { SHA256_Init(&context_); }
  void add(std::string_view bytes) { SHA256_Update(&context_, bytes.data(), bytes.size()); }
  std::string finish() {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
    SHA256_Final(digest.data(), &context_);
    return hex(digest);
  }

 private:
  SHA256_CTX context_{};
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
