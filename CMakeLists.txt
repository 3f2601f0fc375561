cmake_minimum_required(VERSION 4.4)
project(escapement VERSION 0.2.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "escapement needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# The kernel does nearly all the work of a run, so higher levels only lengthen the build.
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")

# Descriptions are designated initialisers that leave most fields at their defaults.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
add_link_options(-Wl,--gc-sections)
option(ESCAPEMENT_SANITIZE "Build with Clang's ASan and UBSan, and add the fuzz targets" OFF)
if(ESCAPEMENT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -w)
  add_link_options(-fsanitize=address,undefined)
else()
  # Static, so that one build runs on any distribution, in an empty jail and in a guest.
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  set(escapement_static -static -s)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_path(NL_HEADERS netlink/netlink.h PATH_SUFFIXES libnl3 REQUIRED)
include_directories(SYSTEM ${NL_HEADERS})
foreach(library archive crypto lzma nl-3 pugixml seccomp ssl yaml z zstd)
  string(TOUPPER ${library} name)
  string(REPLACE -3 "" name ${name})
  find_library(${name}_LIBRARY ${library} REQUIRED)
endforeach()

include(CTest)
include(cmake/stage.cmake)

# Every folder with a CMakeLists.txt under harness/ and fixtures/ is part of the build.
file(GLOB parts CONFIGURE_DEPENDS harness/*/CMakeLists.txt fixtures/*/CMakeLists.txt
     probe/CMakeLists.txt vectors/CMakeLists.txt packaging/CMakeLists.txt tests/CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

# The program finds libexec/ and bundled/ beside itself, in a build tree as when installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/fixtures ${PROJECT_BINARY_DIR}/bundled SYMBOLIC)

# All that a run needs, without the tests.
get_property(helpers GLOBAL PROPERTY escapement_helpers)
add_custom_target(program DEPENDS escapement ${helpers})
