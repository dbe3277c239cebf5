# SPDX-License-Identifier: Apache-2.0
cmake_minimum_required(VERSION 3.22)
project(trueprof VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "A fast, exact, drop-in replacement for pprof")

option(TRUEPROF_SHARED_DEPENDENCIES "Link libdeflate, zlib, zstd, xz, libmd, RE2, libevent and jansson dynamically" OFF)
option(TRUEPROF_TESTS "Build the unit tests" ON)
option(TRUEPROF_WERROR "Treat warnings as errors" OFF)
set(TRUEPROF_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON) # names the standard in each command, which clang-tidy reads
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
include_directories(src include)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wno-format-nonliteral -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections -ffp-contract=off -fstack-protector-strong
                    "$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes>" "$<$<BOOL:${TRUEPROF_WERROR}>:-Werror>")
add_link_options(-Wl,--gc-sections -Wl,--as-needed -Wl,-z,relro)
if(TRUEPROF_SANITIZE)
  add_compile_options(-fsanitize=${TRUEPROF_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -O1)
  add_link_options(-fsanitize=${TRUEPROF_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# The sources of some folders under src/.
function(trueprof_sources result)
  set(all "")
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE found CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/${folder}/*.c")
    list(APPEND all ${found})
  endforeach()
  set(${result} ${all} PARENT_SCOPE)
endfunction()

# What the program shares with libtrueprof: pure C.
trueprof_sources(symbolizer_sources base object profile binaries symbolize)
add_library(trueprof_symbolizer OBJECT ${symbolizer_sources})
target_link_libraries(trueprof_symbolizer PUBLIC ${TRUEPROF_SYMBOLIZER_LIBRARIES})

trueprof_sources(program_sources sources disasm unwind formats analysis report net record driver shell web)
add_library(trueprof_program OBJECT ${program_sources} src/base/regexp.cc)
target_link_libraries(trueprof_program PUBLIC ${TRUEPROF_PROGRAM_LIBRARIES})
include(cmake/assets.cmake)

# Everything but main, for the program and its tests.
add_library(trueprof_core INTERFACE)
target_link_libraries(trueprof_core INTERFACE
  $<TARGET_OBJECTS:trueprof_program> $<TARGET_OBJECTS:trueprof_symbolizer> trueprof_program trueprof_symbolizer)

trueprof_sources(cli_sources cli)
add_executable(trueprof ${cli_sources})
target_compile_definitions(trueprof PRIVATE TP_VERSION="${PROJECT_VERSION}")
target_link_libraries(trueprof PRIVATE trueprof_core)

include(cmake/library.cmake)
include(cmake/package.cmake)

if(TRUEPROF_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  include(cmake/fuzz.cmake)
endif()
