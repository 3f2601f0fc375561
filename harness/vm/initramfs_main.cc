// vm-initramfs [NAME=FILE]... -- MODULE...: prints a cpio archive with those files and the modules,
// in that order and uncompressed. It is a program of its own to keep libarchive and the
// decompressors out of the harness, which every lab starts and hashes.
#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <memory>

#include "harness/sys/files.h"
#include "harness/sys/text.h"
#include "harness/vm/layout.h"

namespace esc::vm {
namespace {

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

Error failure(const Archive& handle, std::string_view subject) {
  const char* cause = archive_error_string(handle.get());
  return fail("{}: {}", subject, cause == nullptr ? "cannot be archived" : cause);
}

Result<std::string> uncompressed(const std::string& file) {
  const Archive reader(archive_read_new(), archive_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_filter_zstd(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_entry* entry = nullptr;
  if (archive_read_open_filename(reader.get(), file.c_str(), sys::kMiB) != ARCHIVE_OK ||
      archive_read_next_header(reader.get(), &entry) != ARCHIVE_OK) {
    return failure(reader, file);
  }
  std::string bytes;
  std::string block(64 * sys::kKiB, '\0');
  while (const la_ssize_t got = archive_read_data(reader.get(), block.data(), block.size())) {
    if (got < 0) return failure(reader, file);
    bytes.append(block, 0, got);
  }
  return bytes;
}

Status add(const Archive& writer, const std::string& name, mode_t type, std::string_view bytes) {
  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                            archive_entry_free);
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), type | 0755);
  archive_entry_set_size(entry.get(), std::ssize(bytes));
  if (archive_write_header(writer.get(), entry.get()) != ARCHIVE_OK ||
      archive_write_data(writer.get(), bytes.data(), bytes.size()) < 0) {
    return failure(writer, name);
  }
  return {};
}

Status print_initramfs(const Strings& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  if (dashes == arguments.end()) return fail("usage: vm-initramfs [NAME=FILE]... -- MODULE...");
  const Strings modules(dashes + 1, arguments.end());
  const Archive writer(archive_write_new(), archive_free);
  archive_write_set_format_cpio_newc(writer.get());
  if (archive_write_open_fd(writer.get(), STDOUT_FILENO) != ARCHIVE_OK) {
    return failure(writer, "initramfs");
  }
  for (const std::string& pair : Strings(arguments.begin(), dashes)) {
    const Path name = pair.substr(0, pair.find('='));
    ESC_LET(const std::string bytes, sys::read_file(pair.substr(pair.find('=') + 1)));
    if (name.parent_path() != "/") ESC_TRY(add(writer, name.parent_path(), AE_IFDIR, ""));
    ESC_TRY(add(writer, name, AE_IFREG, bytes));
  }
  ESC_TRY(add(writer, kBootModules, AE_IFDIR, ""));
  for (std::size_t number = 0; number < modules.size(); ++number) {
    ESC_LET(const std::string module, uncompressed(modules[number]));
    ESC_TRY(add(writer, std::format("{}/{}", kBootModules, number), AE_IFREG, module));
  }
  if (archive_write_close(writer.get()) != ARCHIVE_OK) return failure(writer, "initramfs");
  return {};
}

}  // namespace
}  // namespace esc::vm

int main(int argc, char** argv) {
  const esc::Status printed = esc::vm::print_initramfs({argv + 1, argv + argc});
  if (!printed) esc::sys::print_error("{}\n", printed.error().message);
  return printed ? 0 : 1;
}
