if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
  include(GoogleTest)
endif()

# escapement_tests(NAME SOURCES ... LINKS ...): one GoogleTest program, run through CTest.
function(escapement_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINKS" ${ARGN})
  if(NOT BUILD_TESTING OR NOT ARG_SOURCES)
    return()
  endif()
  add_executable(${name}_test ${ARG_SOURCES})
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${name}_test PRIVATE ${ARG_LINKS} GTest::gmock_main rapidcheck)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)
endfunction()

# escapement_stage(NAME LIBRARY...): the library esc_NAME from the sources of this folder, and the
# program NAME_test from its *_test.cc. NAME_fuzz.cc is a fuzz target. Programs (*main.cc) stay out.
function(escapement_stage name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  list(FILTER sources EXCLUDE REGEX "(_test|_fuzz|main|\\.inside)\\.cc$")
  add_library(esc_${name} STATIC ${sources})
  target_link_libraries(esc_${name} PUBLIC ${ARGN})
  escapement_tests(${name} SOURCES ${tests} LINKS esc_${name})
  if(NOT BUILD_TESTING OR NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}_fuzz.cc)
  elseif(ESCAPEMENT_SANITIZE)
    add_executable(${name}_fuzz ${name}_fuzz.cc)
    target_link_libraries(${name}_fuzz PRIVATE esc_${name} -fsanitize=fuzzer)
    set_target_properties(${name}_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  else()
    # Compiled, for the warnings and the linter.
    add_library(${name}_fuzz OBJECT ${name}_fuzz.cc)
    target_link_libraries(${name}_fuzz PRIVATE esc_${name})
  endif()
endfunction()

# escapement_helper(NAME SOURCE...): a program in libexec/, which every lab has on its PATH.
function(escapement_helper name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
  install(TARGETS ${name} DESTINATION lib/escapement/libexec)
  set_property(GLOBAL APPEND PROPERTY escapement_helpers ${name})
endfunction()

# escapement_table(FILE FOLDER SUFFIX EXCLUDED): writes tables/FILE, with a line ESC_ENTRY(a_b) for
# each source FOLDER/a/b.SUFFIX. A static archive would drop entries that registered themselves.
function(escapement_table file folder suffix excluded)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*${suffix})
  list(FILTER sources EXCLUDE REGEX "${excluded}|_test\\.cc$")
  list(TRANSFORM sources REPLACE "\\..*" "")
  list(TRANSFORM sources REPLACE "/" "_")
  list(TRANSFORM sources REPLACE "^.+$" "ESC_ENTRY(\\0)\n")
  list(JOIN sources "" entries)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/tables/${file} CONTENT "${entries}")
endfunction()
