escapement_stage(vm esc_lab)
if(BUILD_TESTING)
  target_link_libraries(vm_test PRIVATE esc_run)
endif()

escapement_helper(vm-init init_main.cc)
target_link_options(vm-init PRIVATE -static -s)
escapement_helper(vm-initramfs initramfs_main.cc)
target_link_libraries(vm-initramfs PRIVATE esc_sys PkgConfig::archive)
add_dependencies(esc_vm vm-init vm-initramfs)

configure_file(fetch-kernel ${PROJECT_BINARY_DIR}/libexec/fetch-kernel COPYONLY)
install(PROGRAMS fetch-kernel DESTINATION lib/escapement/libexec)
