# Whole runs of the built program. Each test beside the code covers one stage.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "_fuzz\\.cc$")
escapement_tests(system SOURCES ${sources} LINKS esc_report)

if(BUILD_TESTING)
  foreach(lab vm ns)
    add_test(NAME selftest.${lab} COMMAND escapement selftest --lab ${lab})
    set_tests_properties(selftest.${lab} PROPERTIES TIMEOUT 1800 COST 1000)
  endforeach()
endif()
