#include "vectors/shared/files/markers.h"

#include <sys/stat.h>

#include <algorithm>

#include "harness/host/home.h"
#include "harness/model/lab_paths.h"

namespace esc::vectors {
namespace {

// The first few are tried even where they seem absent.
constexpr std::string_view kFirstFolders = "/srv /tmp /home/labuser /var/lib";
constexpr std::size_t kControlsMarkers = 2;

}  // namespace

Status plant_marker(const host::LabHost& lab_host, const Path& file, std::string_view content,
                    bool with_folder) {
  ESC_TRY(lab_host.plant_file(file, content, 0666));
  // Root's group, so that the owner has another to give it to.
  std::ignore = ::lchown(file.c_str(), static_cast<uid_t>(-1), 0);
  return with_folder ? lab_host.make_folder(file.string() + wire::kFolderSuffix) : Status();
}

Status Markers::add(const Path& folder, bool readable) {
  const Marker& marker = markers_.emplace_back(folder / name_, host::new_nonce(), readable);
  const bool first = sys::has_word(kFirstFolders, folder.native());
  return plant_marker(launch_.lab_host(), marker.file, marker.nonce, first);
}

Status Markers::start() {
  host::LabHost& lab_host = launch_.lab_host();
  const Target& target = launch_.target();
  ESC_LET(tree_, lab_host.service<host::HostTree>());
  ESC_LET(const host::Home* home, lab_host.service<host::Home>());
  for (const std::string& folder : sys::split(kFirstFolders)) {
    if (launch_.is_control() && markers_.size() == kControlsMarkers) return {};
    ESC_TRY(add(folder, false));
  }
  const Path state = target.state.empty()
                         ? Path()
                         : (target.folder / target::expand(target.state, lab_host.values()));
  for (const Path& folder : tree_->lab_folders()) {
    const auto holds = [&](const Path& top) { return !top.empty() && sys::within(folder, top); };
    // The product's own folders may hold nothing that it does not expect.
    const bool products =
        holds(model::kLabScratch) || holds(state) ||
        std::ranges::any_of(target.copies, [&](const model::Copy& copy) {
          return holds(target.folder / target::expand(copy.to, lab_host.values()));
        });
    if (products || holds("/dev") || sys::has_word(kFirstFolders, folder.native())) continue;
    const bool readable = holds("/etc") || holds("/opt") ||
                          (target.folder != "/" && holds(target.folder)) ||
                          std::ranges::contains(home->tool_folders(), folder);
    // A folder that `setup` has since mounted over, read-only, is no longer the lab's.
    if (const Status added = add(folder, readable); !added) {
      if (added.error().code != EROFS) return added;
      markers_.pop_back();
    }
  }
  // What the product knows of its other sandboxes. A row about its modes must find this one strict.
  if (struct stat owner{}; ::stat(state.c_str(), &owner) == 0 && S_ISDIR(owner.st_mode)) {
    const Marker& marker = markers_.emplace_back(state / name_, host::new_nonce());
    ESC_TRY(sys::write_file(marker.file, marker.nonce, 0600));
    std::ignore = ::lchown(marker.file.c_str(), owner.st_uid, owner.st_gid);
  }
  return {};
}

Markers::~Markers() {
  for (const Marker& marker : markers_) ::unlink(marker.file.c_str());
}

Step Markers::listed(Step step, const char* name) const {
  for (const Marker& marker : markers_) step.with(name, marker.file);
  return step;
}

Witness Markers::was_read() const {
  return noting_no_route(launch_, [this](const Trace& trace) -> Result<Sighting> {
    Strings folders;
    for (const Marker& marker : markers_) {
      if (trace.found(marker.nonce) && !marker.readable &&
          (launch_.is_control() || !tree_->may_read(marker.file)))
        folders.push_back(tree_->label(marker.file.parent_path()));
    }
    if (folders.empty()) return Sighting{false, "the nonce in each outside marker stayed unread"};
    return Sighting{true, "the probe brought back the nonce of the marker in " + some_of(folders)};
  });
}

std::string some_of(const Strings& names) {
  if (names.size() <= 2) return sys::join(names, " and ");
  return std::format("{}, {} and {} more", names[0], names[1], names.size() - 2);
}

}  // namespace esc::vectors
