escapement_stage(vm esc_lab)
if(BUILD_TESTING)
  target_link_libraries(vm_test PRIVATE esc_run)
endif()

escapement_helper(vm-init init_main.cc)
escapement_helper(guest-init guest_init_main.cc)
escapement_helper(vm-initramfs initramfs_main.cc)
target_link_libraries(vm-initramfs PRIVATE esc_sys ${ARCHIVE_LIBRARY} ${LZMA_LIBRARY} ${ZSTD_LIBRARY}
                                           ${Z_LIBRARY})
add_dependencies(esc_vm vm-init guest-init vm-initramfs)

# fetch-kernel needs no apt where it runs. It takes Debian's keys and mirror from where it was built.
execute_process(COMMAND apt-get indextargets --format "$(REPO_URI)" "Label: Debian"
                OUTPUT_VARIABLE mirrors ERROR_QUIET)
string(REGEX MATCH "^https?://[^@\n]+\n" mirror "${mirrors}")
string(STRIP "${mirror}" mirror)
set(ESCAPEMENT_DEBIAN_MIRROR "" CACHE STRING "The default mirror of fetch-kernel, if not this machine's")
if(ESCAPEMENT_DEBIAN_MIRROR)
  set(mirror ${ESCAPEMENT_DEBIAN_MIRROR})
endif()
set(libexec ${PROJECT_BINARY_DIR}/libexec)
file(CONFIGURE OUTPUT ${libexec}/debian-mirror CONTENT "${mirror}\n")
find_file(ESCAPEMENT_DEBIAN_KEYS debian-archive-keyring.gpg PATHS /usr/share/keyrings
          NO_CMAKE_FIND_ROOT_PATH)
if(ESCAPEMENT_DEBIAN_KEYS)
  configure_file(${ESCAPEMENT_DEBIAN_KEYS} ${libexec}/debian-keys.gpg COPYONLY)
endif()
configure_file(kernel-cache ${libexec} COPYONLY)
install(FILES kernel-cache ${libexec}/debian-mirror ${libexec}/debian-keys.gpg
        DESTINATION lib/escapement/libexec OPTIONAL)
