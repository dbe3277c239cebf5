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

# Releases of RE2 since 2023 need some of Abseil's many libraries. The linker picks them out of a group of all, since
# pkg-config takes most of a minute to walk their dependencies.
find_file(TRUEPROF_RE2_HEADER re2/re2.h REQUIRED)
file(STRINGS ${TRUEPROF_RE2_HEADER} abseil_includes REGEX "^#include .absl/")
if(abseil_includes)
  trueprof_find_libraries(abseil_base absl_base)
  string(REPLACE "absl_base" "absl_*" abseil_pattern ${abseil_base})
  file(GLOB abseil ${abseil_pattern})
  list(FILTER abseil EXCLUDE REGEX "absl_[^/]*(test|mock|matchers)[^/]*$")
  list(APPEND TRUEPROF_PROGRAM_LIBRARIES -Wl,--start-group ${abseil} -Wl,--end-group)
endif()

if(TRUEPROF_SHARED_DEPENDENCIES OR TRUEPROF_SANITIZE)
  list(APPEND TRUEPROF_PROGRAM_LIBRARIES stdc++)
else()
  list(APPEND TRUEPROF_PROGRAM_LIBRARIES -l:libstdc++.a -static-libgcc)
endif()
