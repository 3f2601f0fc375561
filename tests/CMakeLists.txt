# Whole runs of the built program. Each test beside the code covers one stage.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "_main\\.cc$")
escapement_tests(system SOURCES ${sources} LINKS esc_requirements esc_report esc_vm)
escapement_tests(agreement SOURCES agreement/agreement_test.cc agreement/generator.cc support.cc
                 LINKS esc_run esc_policy esc_requirements)

if(BUILD_TESTING)
  add_executable(deny-call deny_call_main.cc)
  target_link_libraries(deny-call PRIVATE ${SECCOMP_LIBRARY})
  add_executable(one-route one_route_main.cc)
  target_link_libraries(one-route PRIVATE esc_wire ${SECCOMP_LIBRARY})
  set_target_properties(deny-call one-route PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  add_dependencies(system_test deny-call one-route)

  # Every fault but `isopod`, which is slow and joins others. ci/guest-mutants runs it.
  add_test(NAME selftest.vm COMMAND escapement selftest --lab vm --fault "[!i]*" --fault "i[!s]*")
  add_test(NAME selftest.ns COMMAND escapement selftest --lab ns)
  set_tests_properties(selftest.vm selftest.ns PROPERTIES TIMEOUT 3600 COST 1000 PROCESSORS 2)
endif()
