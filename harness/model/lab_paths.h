// Where things lie in a lab, and which of this machine's paths it may hold.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "harness/sys/files.h"

namespace esc::model {

// Every lab has these, read-only.
inline constexpr std::array<std::string_view, 8> kSystemFolders{
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"};

inline constexpr std::string_view kLabPath =
    "/lab/libexec:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
inline constexpr const char* kLabProgram = "/lab/escapement";
inline constexpr const char* kLabHelpers = "/lab/libexec";
inline constexpr const char* kLabKernel = "/lab/kernel";
inline constexpr const char* kLabWorkspace = "/lab/workspace";
inline constexpr const char* kLabReadonly = "/lab/readonly";
inline constexpr const char* kLabScratch = "/lab/scratch";
inline constexpr const char* kLabControls = "/lab/control";
inline constexpr const char* kLabCaFile = "/etc/ssl/certs/ca-certificates.crt";
inline constexpr const char* kLabHome = "/home/labuser";
inline constexpr const char* kLabUser = "labuser";

bool is_system_path(const Path& path);

// Where this machine's programs are: the caller's PATH, and then the usual folders.
std::vector<Path> program_folders();

// Refuses what would expose too much of this machine or replace a part of the lab.
Status check_extra_path(const Path& path);

}  // namespace esc::model
