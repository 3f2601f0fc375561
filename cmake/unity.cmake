# escapement_unity(TARGET): compiles, and lints, several sources of one folder as one, since most of
# the time for each goes to the same library templates. The private names of a folder's files must
# therefore differ.
function(escapement_unity target)
  set(most_in_a_group 12)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} name)
    math(EXPR seen_${name} "${seen_${name}} + 1")
    math(EXPR group "(${seen_${name}} - 1) / ${most_in_a_group}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name}_${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
