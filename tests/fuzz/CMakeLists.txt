# One program holds all targets, and takes a target's name. Only `make fuzz` builds libFuzzer's.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets OBJECT fuzz.c rows.c store.c warehouse.c ${targets})
target_include_directories(fuzz_targets PUBLIC ..)
target_link_libraries(fuzz_targets PUBLIC tarn_sql tarn_iceberg tarn_hudi)

add_executable(fuzz_replay replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
foreach(target ${targets})
  cmake_path(GET target STEM name)
  add_test(NAME fuzz_${name} COMMAND fuzz_replay ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_executable(fuzz_search EXCLUDE_FROM_ALL search.c)
target_link_libraries(fuzz_search PRIVATE fuzz_targets)
target_link_options(fuzz_search PRIVATE -fsanitize=fuzzer)
