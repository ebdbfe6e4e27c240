# libtarn, shared and static, from the objects of all layers. The soname changes only with a break, and
# docs/guarantees.md promises that there is none.
get_target_property(layers tarn_api TARN_REACH)
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:tarn_\\0>" OUTPUT_VARIABLE objects)
list(TRANSFORM TARN_PACKAGES PREPEND PkgConfig:: OUTPUT_VARIABLE dependencies)

add_library(tarn_shared SHARED ${objects})
add_library(tarn_static STATIC ${objects})
foreach(kind shared static)
  set_target_properties(tarn_${kind} PROPERTIES OUTPUT_NAME tarn LINKER_LANGUAGE C)
  target_include_directories(tarn_${kind} INTERFACE include)
  target_link_libraries(tarn_${kind} PRIVATE ${dependencies} roaring::roaring Threads::Threads m)
endforeach()
add_library(tarn::tarn ALIAS tarn_shared)
add_library(tarn::static ALIAS tarn_static)

set_target_properties(tarn_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# Its idle threads would crash if it were unloaded.
target_link_options(tarn_shared PRIVATE LINKER:--as-needed LINKER:-z,nodelete)
# Another release of the compiler would refuse what the objects hold for optimizing at link time.
if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  add_custom_command(
    TARGET tarn_static POST_BUILD
    COMMAND ${CMAKE_OBJCOPY} --remove-section=.gnu.lto_* --remove-section=.gnu.debuglto_* $<TARGET_FILE:tarn_static>
    VERBATIM)
endif()
