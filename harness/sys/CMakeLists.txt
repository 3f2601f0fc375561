find_library(YAML_LIBRARY yaml REQUIRED)
find_library(ZLIB_LIBRARY z REQUIRED)
escapement_stage(sys fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto Boost::headers
                 ${YAML_LIBRARY} ${ZLIB_LIBRARY})
# With the standard library's paths, Boost.Process needs no library of its own.
set_source_files_properties(process.cc PROPERTIES COMPILE_DEFINITIONS BOOST_PROCESS_USE_STD_FS)
# Small helpers take a few of these files, and must not need the libraries of the rest.
set_target_properties(esc_sys PROPERTIES UNITY_BUILD OFF)
