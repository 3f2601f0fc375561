# escapement_headers(NAME HEADER...): precompiles library headers once, for many targets to reuse.
function(escapement_headers name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.cc CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cc)
  list(TRANSFORM ARGN REPLACE "^.+$" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

set(standard_headers algorithm array chrono filesystem functional list map memory optional set span
    string string_view variant vector cmake/prebuilt_format.h)
escapement_headers(program_headers ${standard_headers})

if(BUILD_TESTING)
  escapement_headers(test_headers ${standard_headers} gmock/gmock.h nlohmann/json.hpp)
  target_compile_options(test_headers PRIVATE -O0)
  target_link_libraries(test_headers PRIVATE GTest::gmock_main)
endif()
