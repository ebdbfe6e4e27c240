# Fails if a file in FOLDER includes a header of the project from outside the folders in ALLOWED.
#
#     cmake -DFOLDER=src/json '-DALLOWED=tarn;base;json' -P check_includes.cmake
cmake_minimum_required(VERSION 3.22)

file(GLOB files ${FOLDER}/*.[ch])
foreach(file ${files})
  file(STRINGS ${file} lines REGEX "^ *# *include" ENCODING UTF-8)
  foreach(line ${lines})
    if(NOT line MATCHES "([\"<])(([^/\">]*)[^\">]*)")
      continue()
    endif()
    set(mark ${CMAKE_MATCH_1})
    set(header ${CMAKE_MATCH_2})
    set(layer ${CMAKE_MATCH_3})
    if((mark STREQUAL "\"" OR EXISTS ${FOLDER}/../${header}) AND (NOT layer IN_LIST ALLOWED OR header MATCHES "\\.\\."))
      message(SEND_ERROR "${file} must not include ${header}, which is not in a layer that it uses")
    endif()
  endforeach()
endforeach()
