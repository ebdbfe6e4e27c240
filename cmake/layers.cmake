# One library per folder of src/. USES names lower layers only, and PACKAGES pkg-config modules.
function(tarn_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;PACKAGES")
  file(GLOB sources CONFIGURE_DEPENDS src/${name}/*.c)
  add_library(tarn_${name} STATIC ${sources})
  target_include_directories(tarn_${name} PUBLIC include src)

  set(reach ${name})
  foreach(used ${layer_USES})
    get_target_property(below tarn_${used} TARN_REACH)
    list(APPEND reach ${below})
  endforeach()
  list(REMOVE_DUPLICATES reach)
  set_target_properties(tarn_${name} PROPERTIES TARN_REACH "${reach}")
  tarn_check_includes(tarn_${name} ${name} ${reach})

  list(TRANSFORM layer_USES PREPEND tarn_)
  list(TRANSFORM layer_PACKAGES PREPEND PkgConfig::)
  target_link_libraries(tarn_${name} PUBLIC ${layer_USES} ${layer_PACKAGES} Threads::Threads m)
endfunction()

# The target does not build if its folder includes any but the folders that follow, and include/tarn.
function(tarn_check_includes target folder)
  file(GLOB files CONFIGURE_DEPENDS src/${folder}/*.[ch])
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
  add_custom_command(
    OUTPUT ${folder}.checked
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/${folder} "-DALLOWED=tarn;${ARGN}" -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${folder}.checked
    DEPENDS ${files} ${script}
    COMMENT "Checking what src/${folder} includes"
    VERBATIM)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${folder}.checked)
endfunction()
