escapement_stage(wire)
if(TARGET wire_test)
  target_link_libraries(wire_test PRIVATE esc_requirements ${SECCOMP_LIBRARY})
endif()
