#include "harness/sys/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

namespace esc::sys {

bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1f\x8b\x08"); }

Result<std::string> gunzip(std::string_view bytes, std::size_t limit) {
  constexpr int kGzipHeader = 16;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()),
                  .avail_in = static_cast<uInt>(bytes.size())};
  if (::inflateInit2(&stream, MAX_WBITS + kGzipHeader) != Z_OK) return fail("out of memory");
  const std::unique_ptr<z_stream, int (*)(z_stream*)> guard(&stream, ::inflateEnd);
  std::string text;
  std::array<char, 16384> piece{};
  while (text.size() <= limit) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    const int status = ::inflate(&stream, Z_NO_FLUSH);
    text.append(piece.data(), piece.size() - stream.avail_out);
    if (status == Z_OK) continue;
    if (status != Z_STREAM_END) {
      return fail("damaged gzip data: {}", stream.msg == nullptr ? "it ends early" : stream.msg);
    }
    if (stream.avail_in == 0 && text.size() <= limit) return text;
    // Files that were joined end to end unpack as one.
    ::inflateReset(&stream);
  }
  return fail("it unpacks to more than {} bytes", limit);
}

}  // namespace esc::sys
