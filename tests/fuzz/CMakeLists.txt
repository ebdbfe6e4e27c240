# One program holds all targets, and takes a target's name. Only `make fuzz` builds libFuzzer's.
file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets OBJECT damage.c fuzz.c registry.c reshape_avro.c reshape_json.c rows.c script.c store.c
            warehouse.c ${targets})
target_include_directories(fuzz_targets PUBLIC ..)
target_link_libraries(fuzz_targets PUBLIC tarn_sql tarn_iceberg tarn_hudi tarn_maintain)
target_link_options(fuzz_targets PUBLIC LINKER:--wrap=tarn_http_send) # See registry.h.

add_executable(fuzz_replay replay.c)
target_link_libraries(fuzz_replay PRIVATE fuzz_targets)
foreach(target ${targets})
  cmake_path(GET target STEM name)
  add_test(NAME fuzz_${name} COMMAND fuzz_replay ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

add_executable(fuzz_search EXCLUDE_FROM_ALL search.c)
target_link_libraries(fuzz_search PRIVATE fuzz_targets)
target_link_options(fuzz_search PRIVATE -fsanitize=fuzzer)
