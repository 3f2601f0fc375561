// Cuts a stream into lines in bounded memory.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace esc::sys {

class LineSplitter {
 public:
  using OnLine = std::function<void(std::string_view)>;

  // Of a line longer than `limit`, at least the last `limit` bytes are kept.
  LineSplitter(std::size_t limit, OnLine on_line) : limit_(limit), on_line_(std::move(on_line)) {}

  void feed(std::string_view bytes);
  // Passes on a last line that has no newline.
  void finish();

 private:
  std::size_t limit_;
  OnLine on_line_;
  std::string pending_;
};

}  // namespace esc::sys
