pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET cmocka)

# Each file KIND/LAYER/NAME.c is a program KIND_LAYER_NAME, linked with that layer.
# Those of unit/ and contract/ are cmocka tests; those of drivers/ are run by the Python tests.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*.c contract/*/*.c drivers/*/*.c)
foreach(program ${programs})
  string(REGEX MATCH "^([^/]+)/([^/]+)/(.+)\\.c$" _ ${program})
  set(name ${CMAKE_MATCH_1}_${CMAKE_MATCH_2}_${CMAKE_MATCH_3})
  add_executable(${name} ${program})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE tarn_${CMAKE_MATCH_2} PkgConfig::cmocka)
  if(NOT CMAKE_MATCH_1 STREQUAL "drivers")
    add_test(NAME ${name} COMMAND ${name})
  endif()
endforeach()
