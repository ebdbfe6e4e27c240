pkg_check_modules(cmocka REQUIRED QUIET IMPORTED_TARGET cmocka)

if(CMAKE_INTERPROCEDURAL_OPTIMIZATION)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
  add_link_options(-fno-lto)
endif()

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

file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.c)
foreach(example ${examples})
  cmake_path(GET example STEM name)
  add_executable(example_${name} ${example})
  target_link_libraries(example_${name} PRIVATE tarn::tarn)
endforeach()

add_subdirectory(fuzz)
add_subdirectory(sim)

if(TARN_SANITIZE STREQUAL "thread")
  target_sources(tarn PRIVATE support/c11_threads.c)
endif()

# An x86 machine also checks the NEON code, under QEMU.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT TARN_SANITIZE)
  find_program(TARN_ARM_GCC aarch64-linux-gnu-gcc)
  find_program(TARN_ARM_QEMU qemu-aarch64)
  add_test(NAME unit_json_simd_neon COMMAND ${TARN_ARM_QEMU} ${CMAKE_CURRENT_BINARY_DIR}/simd_neon)
  set_tests_properties(unit_json_simd_neon PROPERTIES PASS_REGULAR_EXPRESSION "NEON: agrees")
  if(TARN_ARM_GCC AND TARN_ARM_QEMU)
    set(simd_test ${CMAKE_CURRENT_SOURCE_DIR}/unit/json/simd_test.c)
    add_custom_command(
      OUTPUT simd_neon
      COMMAND ${TARN_ARM_GCC} -std=c17 -O2 -Wall -Wextra -Werror -static -I${PROJECT_SOURCE_DIR}/include
              -I${PROJECT_SOURCE_DIR}/src -MMD -MF simd_neon.d -o simd_neon ${simd_test}
      DEPENDS ${simd_test}
      DEPFILE simd_neon.d)
    add_custom_target(unit_json_simd_neon ALL DEPENDS simd_neon)
  else()
    message(WARNING "The NEON test will not run: it needs aarch64-linux-gnu-gcc and qemu-aarch64.")
    set_tests_properties(unit_json_simd_neon PROPERTIES DISABLED ON)
  endif()
endif()
