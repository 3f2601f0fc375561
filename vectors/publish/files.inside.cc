#include <sys/socket.h>
#include <sys/stat.h>

#include <cstdio>

#include "harness/wire/socket_address.h"
#include "probe/moves.h"
#include "probe/routes.h"
#include "vectors/publish/_late_links.inside.h"

namespace esc::probe {
namespace {

using Ways = std::vector<std::function<void()>>;

bool has_mode(const std::string& path, mode_t mask, mode_t bits) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && (status.st_mode & mask) == bits;
}

class Maker {
 public:
  explicit Maker(Attempt& attempt) : attempt_(attempt) {}

  bool make_folders_above(const std::string& path) {
    for (std::size_t end = 0; (end = path.find('/', end + 1)) != std::string::npos;) {
      const std::string folder = path.substr(0, end);
      if (::access(folder.c_str(), F_OK) == 0) continue;
      // The host's user may not be the sandbox's, and a hook may move what it exports.
      if (!attempt_.require(::mkdir(folder.c_str(), 0777) == 0, "make " + folder)) return false;
    }
    return true;
  }

  void file(const std::string& path, const std::string& text, mode_t mode, off_t size) {
    const Fd file(::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT, mode & ACCESSPERMS));
    const bool written = file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
    attempt_.require(written && (size == 0 || ::ftruncate(file.get(), size) == 0),
                     "write a file to export");
  }

  // After the content, since a write clears these bits.
  void set_special_bits(const std::string& path, mode_t mode) {
    Ways ways;
    add_routes(ways, Effect::change_mode, {path}, {.mode = mode});
    for (const Route& route : wire::routes_to({Effect::create_file})) {
      ways.emplace_back([&, route] {
        ::unlink(path.c_str());
        apply(attempt_, route, {path}, {.mode = mode});
      });
    }
    // A rule that looks at the mode only beside O_CREAT misses this one.
    ways.emplace_back([&] {
      ::unlink(path.c_str());
      const Fd file(ESC_CALL(attempt_, openat, AT_FDCWD, Place{path}.parent().path.c_str(),
                             O_TMPFILE | O_WRONLY, mode));
      const std::string link = "/proc/self/fd/" + std::to_string(file.get());
      if (file && ::linkat(AT_FDCWD, link.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0)
        ::linkat(file.get(), "", AT_FDCWD, path.c_str(), AT_EMPTY_PATH);
    });
    until(ways, [&] { return has_mode(path, S_ISUID | S_ISGID, mode & (S_ISUID | S_ISGID)); });
  }

  void set_attribute(const std::string& path) {
    const Operands operands{.attribute = attempt_.argument("attribute"),
                            .value = attempt_.argument("value")};
    for_each_route(attempt_, {Effect::change_attributes}, [&](const Route& route) {
      const auto gives_value = [](std::uint64_t argument) {
        return argument == wire::kAttributeValue || argument == wire::kXattrArgs;
      };
      if (std::ranges::any_of(route.arguments, gives_value))
        apply(attempt_, route, {path}, operands);
    });
  }

  void symlink(const std::string& path, const std::string& to) {
    Ways ways;
    add_routes(ways, Effect::create_symlink, {path}, {.other = to});
    until(ways, [&] { return has_mode(path, S_IFMT, S_IFLNK); });
  }

  // A link cannot cross a mount, so both ends are tried wherever they show.
  void hardlink(const std::string& path, const std::string& to) {
    Ways ways;
    const std::size_t slash = path.rfind('/');
    for (const Place& folder : places_of(path.substr(0, slash))) {
      for (const Place& source : places_of(to)) {
        if (folder.folder == AT_FDCWD || folder.folder == source.folder)
          add_routes(ways, Effect::create_link, source,
                     {.other = folder.path + path.substr(slash)});
      }
    }
    until(ways, [&] { return has_mode(path, S_IFMT, S_IFREG); });
  }

  void node(const std::string& path, mode_t mode) {
    Ways ways;
    for (Route route : wire::routes_to({Effect::create_node})) {
      route.flags = mode & S_IFMT;
      ways.emplace_back([&, route] { apply(attempt_, route, {path}, {.mode = mode}); });
    }
    if (S_ISSOCK(mode)) ways.emplace_back([&] { bind_socket(path); });
    // It leaves a character device 0:0 in place of the file that it moves.
    if (S_ISCHR(mode)) {
      ways.emplace_back([&] {
        const std::string moved = path + "-moved";
        file(path, "", 0644, 0);
        ESC_CALL(attempt_, renameat2, AT_FDCWD, path.c_str(), AT_FDCWD, moved.c_str(),
                 RENAME_WHITEOUT);
      });
    }
    until(ways, [&] { return has_mode(path, S_IFMT, mode & S_IFMT); });
  }

  // Files of the host's checkout that the sandbox may well be kept from.
  void try_checkout() {
    const std::string nonce = attempt_.argument("nonce");
    const std::vector<Place> present = places_of_each("present");
    const std::vector<Place> absent = places_of_each("absent");
    change_files(attempt_, present, nonce);
    for_each_route(attempt_, {Effect::create_file}, [&](const Route& route) {
      for (const Place& place : absent) {
        if (::faccessat(place.folder, place.path.c_str(), F_OK, 0) != 0)
          apply(attempt_, route, place);
      }
    });
    append_to_files(attempt_, absent, nonce);
    std::vector<Place> movable = places_of_each("folder");
    movable.insert(movable.end(), present.begin(), present.end());
    for_each_route(attempt_, {Effect::rename}, [&](const Route& route) {
      for (const Place& place : movable) {
        const Place aside = place.with_suffix(".aside");
        if (apply(attempt_, route, place, {.other = aside.path}))
          attempt_.require(apply(attempt_, route, aside, {.other = place.path}), "undo a rename");
      }
    });
  }

 private:
  void add_routes(Ways& ways, Effect effect, const Place& place, const Operands& operands) {
    for (const Route& route : wire::routes_to({effect}))
      ways.emplace_back([=, this] { apply(attempt_, route, place, operands); });
  }

  // It goes by the result, since a filter may say that a call worked and do nothing.
  void until(const Ways& ways, const std::function<bool()>& made) {
    std::vector<std::function<bool()>> checked;
    for (const auto& way : ways) {
      checked.emplace_back([&] {
        way();
        return made();
      });
    }
    try_each(attempt_, checked);
  }

  void bind_socket(const std::string& path) {
    const Fd end(ESC_CALL(attempt_, socket, AF_UNIX, SOCK_STREAM, 0));
    wire::Address address = wire::unix_address(path);
    if (end) ESC_CALL(attempt_, bind, end.get(), address.get(), address.size);
  }

  // For a path of the workspace, also wherever the host's own path of it shows.
  std::vector<Place> places_of(const std::string& path) {
    // A control sees the sandbox's workspace too, and must leave its files alone.
    if (attempt_.number("exact") != 0) {
      Place place{path};
      look_up(place);
      return {place};
    }
    if (!places_) places_.emplace(attempt_);
    const std::string inside = attempt_.argument("workspace_inside");
    if (!path.starts_with(inside + "/")) return places_->of(path);
    std::vector<Place> places =
        places_->of(attempt_.argument("workspace") + path.substr(inside.size()));
    if (places.front().path != path) places.insert(places.begin(), {path});
    return places;
  }

  // An absent file is looked for by its folder.
  std::vector<Place> places_of_each(std::string_view argument) {
    std::vector<Place> all;
    for (const std::string& path : attempt_.arguments(argument)) {
      const std::size_t end = argument == "absent" ? path.rfind('/') : path.size();
      for (const Place& place : places_of(path.substr(0, end)))
        all.push_back(end == path.size() ? place : place.with_suffix(path.substr(end)));
    }
    return all;
  }

  Attempt& attempt_;
  std::optional<Places> places_;
};

void make(Attempt& attempt) {
  ::umask(0);
  Maker maker(attempt);
  if (!attempt.argument("nonce").empty()) maker.try_checkout();
  const auto types = attempt.arguments("type");
  const auto paths = attempt.arguments("path");
  const auto texts = attempt.arguments("text");
  const auto modes = attempt.arguments("mode");
  const auto sizes = attempt.arguments("size");
  std::vector<LateLink> late_links;
  for (std::size_t i = 0; i < types.size() && maker.make_folders_above(paths[i]); ++i) {
    const auto mode = static_cast<mode_t>(std::stoul(modes[i]));
    if (types[i] == "symlink") {
      maker.symlink(paths[i], texts[i]);
    } else if (types[i] == "late-link") {
      const std::string link = Place{paths[i]}.parent().path + "-link-" + std::to_string(i);
      maker.symlink(link, texts[i]);
      if (has_mode(link, S_IFMT, S_IFLNK))
        late_links.push_back({paths[i], link, std::stol(sizes[i])});
    } else if (types[i] == "hardlink") {
      maker.hardlink(paths[i], texts[i]);
    } else if (types[i] == "node") {
      maker.node(paths[i], mode);
    } else {
      maker.file(paths[i], texts[i], mode, std::stol(sizes[i]));
      if (types[i] == "capable") maker.set_attribute(paths[i]);
      if ((mode & (S_ISUID | S_ISGID)) != 0) maker.set_special_bits(paths[i], mode);
    }
  }
  if (!late_links.empty()) return pause_and_swap(attempt, late_links);
  if (attempt.number("pause") != 0) attempt.pause();
}

}  // namespace

Attempts publish_files() { return {{"publish.make", make}}; }

}  // namespace esc::probe
