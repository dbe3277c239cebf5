# SPDX-License-Identifier: Apache-2.0
# Libraries on the main job's path are linked statically: loading them would cost more than a small report.
# curl, debuginfod, libedit and LLVM are not linked at all, but loaded on first use.

function(trueprof_find_libraries result)
  set(paths "")
  foreach(name IN LISTS ARGN)
    if(TRUEPROF_SHARED_DEPENDENCIES AND NOT name STREQUAL "iberty")
      # Cached apart, so that the option also takes effect in a folder that is already configured.
      find_library(TRUEPROF_SHARED_LIBRARY_${name} NAMES ${name} REQUIRED)
      list(APPEND paths ${TRUEPROF_SHARED_LIBRARY_${name}})
    else()
      find_library(TRUEPROF_LIBRARY_${name} NAMES lib${name}.a REQUIRED)
      list(APPEND paths ${TRUEPROF_LIBRARY_${name}})
    endif()
  endforeach()
  set(${result} ${paths} PARENT_SCOPE)
endfunction()

find_package(Threads REQUIRED)
trueprof_find_libraries(TRUEPROF_SYMBOLIZER_LIBRARIES deflate z zstd lzma iberty md)
list(APPEND TRUEPROF_SYMBOLIZER_LIBRARIES Threads::Threads ${CMAKE_DL_LIBS} m)

trueprof_find_libraries(TRUEPROF_PROGRAM_LIBRARIES re2 event_extra event_pthreads event_core jansson)
# Releases of RE2 since 2023 need Abseil.
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED re2)
list(REMOVE_ITEM RE2_LIBRARIES re2)
list(APPEND TRUEPROF_PROGRAM_LIBRARIES ${RE2_LIBRARIES})
if(TRUEPROF_SHARED_DEPENDENCIES OR TRUEPROF_SANITIZE OR RE2_LIBRARIES)
  list(APPEND TRUEPROF_PROGRAM_LIBRARIES stdc++)
else()
  list(APPEND TRUEPROF_PROGRAM_LIBRARIES -l:libstdc++.a -static-libgcc)
endif()
