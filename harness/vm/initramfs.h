// Initial file systems for guests. These run helpers, so they work only in a lab.
#pragma once

#include <map>

#include "harness/sys/files.h"
#include "harness/sys/text.h"

namespace esc::vm {

// The files of these modules and of all that they need, in loading order. `root` holds
// lib/modules/RELEASE.
Result<Strings> module_files(const Path& root, const std::string& release, const Strings& names);

// A cpio archive with each file under its name, which is at most one folder deep, and with the
// modules in kBootModules. The kernel takes several such archives, one after the other.
Result<std::string> make_initramfs(const std::map<std::string, Path>& files,
                                   const Strings& modules);

}  // namespace esc::vm
