escapement_stage(sys nlohmann_json::nlohmann_json Boost::headers ${CRYPTO_LIBRARY} ${YAML_LIBRARY}
                 ${Z_LIBRARY} ${ZSTD_LIBRARY})
# With the standard library's paths, Boost.Process needs no library of its own.
set_source_files_properties(process.cc PROPERTIES COMPILE_DEFINITIONS BOOST_PROCESS_USE_STD_FS)
# Small helpers take a few of these files, and must not need the libraries of the rest.
set_target_properties(esc_sys PROPERTIES UNITY_BUILD OFF)
