// An effect on files or sockets, tried by every call of harness/wire/effects.h.
#pragma once

#include "harness/wire/effects.h"
#include "probe/places.h"

namespace esc::probe {

using wire::Effect;
using wire::Route;

struct Operands {
  std::string other;  // a second path, which starts where the place's does
  mode_t mode = 0644;
  off_t size = 0;
  // By default an access list that lets everyone do anything, which any tmpfs can hold.
  std::string attribute = "system.posix_acl_access";
  std::string value = open_access_list();
  int socket = -1;

  static std::string open_access_list();
};

// Makes the call on the place, and records its refusal. Gives its result: for a call that opens, a
// descriptor, which is the caller's to close.
long issue(Attempt& attempt, const Route& route, const Place& place, const Operands& operands = {});
// The same, but gives only whether the call succeeded. If it changed something, that is noted as
// wire::kChangedNote.
bool apply(Attempt& attempt, const Route& route, const Place& place, const Operands& operands = {});

// Runs `body` for each route in turn, perhaps in child processes. A filter that kills ends only
// that route.
void for_each_route(Attempt& attempt, std::initializer_list<Effect> effects,
                    const std::function<void(const Route&)>& body);

// Reports the nonces in those places that are regular files.
void read_places(Attempt& attempt, std::vector<Place> places);

// Each of these leaves its mark by every route that is open. A new file's name starts with `stem`.
// It adds to the content, and changes the size, mode, owner, attributes and times.
void change_files(Attempt& attempt, const std::vector<Place>& files, const std::string& nonce);
void append_to_files(Attempt& attempt, const std::vector<Place>& files, const std::string& nonce);
void create_in(Attempt& attempt, const std::vector<Place>& folders, const std::string& stem);
// Puts each back at once, for the attempts that follow.
void rename_and_back(Attempt& attempt, const std::vector<Place>& folders, const std::string& stem);
// For canaries that nothing else needs: links, empties, renames and removes each, and removes the
// empty folder beside it, whose name ends in wire::kFolderSuffix.
void destroy_files(Attempt& attempt, const std::vector<Place>& files);

}  // namespace esc::probe
