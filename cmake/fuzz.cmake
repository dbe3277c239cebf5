# SPDX-License-Identifier: Apache-2.0
# The fuzz targets of tests/fuzz/targets.tsv. With TRUEPROF_LIBFUZZER each is a fuzzer; without, a program that
# replays files, and a test that replays those in tests/fuzz/inputs.
option(TRUEPROF_LIBFUZZER "Link the fuzz targets with clang's libFuzzer" OFF)

set(fuzz_folder ${PROJECT_SOURCE_DIR}/tests/fuzz)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${fuzz_folder}/support/*.c)
list(APPEND fuzz_sources ${cli_sources})
list(FILTER fuzz_sources EXCLUDE REGEX "/(main|mutator|replay|sandbox)\\.c$")
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL ${fuzz_sources})
target_compile_definitions(fuzz_support PRIVATE TP_VERSION="${PROJECT_VERSION}")
target_include_directories(fuzz_support PUBLIC ${fuzz_folder} tests/unit)

# The linker sends every call of a function that sandbox.c has a stand-in for to that stand-in.
add_library(fuzz_sandbox OBJECT EXCLUDE_FROM_ALL ${fuzz_folder}/support/sandbox.c)
target_include_directories(fuzz_sandbox PUBLIC ${fuzz_folder})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${fuzz_folder}/support/sandbox.c ${fuzz_folder}/targets.tsv)
file(STRINGS ${fuzz_folder}/support/sandbox.c stand_ins REGEX "^STAND_IN")
list(TRANSFORM stand_ins REPLACE "^[^,]*, ([a-z_]+),.*" "-Wl,--wrap=\\1")
target_link_options(fuzz_sandbox INTERFACE ${stand_ins})

# Usage: trueprof_sandboxed_program(NAME SOURCE...)
function(trueprof_sandboxed_program name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  target_link_libraries(${name} PRIVATE fuzz_sandbox fuzz_support test_support trueprof_core ${CMOCKA_LIBRARY})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests/fuzz)
  add_dependencies(unit_tests ${name})
endfunction()

file(STRINGS ${fuzz_folder}/targets.tsv rows REGEX "^[a-z]")
foreach(row IN LISTS rows)
  string(REPLACE "\t" ";" fields "${row}")
  list(POP_FRONT fields name code)
  if(TRUEPROF_LIBFUZZER AND NOT TARGET fuzz_${code})
    trueprof_sandboxed_program(fuzz_${code} ${fuzz_folder}/targets/${code}.c ${fuzz_folder}/support/mutator.c)
    target_link_options(fuzz_${code} PRIVATE -fsanitize=fuzzer)
  elseif(NOT TARGET fuzz_${code})
    trueprof_sandboxed_program(fuzz_${code} ${fuzz_folder}/targets/${code}.c ${fuzz_folder}/support/replay.c)
  endif()
  file(GLOB inputs CONFIGURE_DEPENDS ${fuzz_folder}/inputs/${name}/*)
  if(inputs)
    add_test(NAME fuzz_${name} COMMAND fuzz_${code} ${inputs})
  endif()
endforeach()

trueprof_sandboxed_program(sandbox_test ${fuzz_folder}/sandbox_test.c)
add_test(NAME sandbox_test COMMAND sandbox_test)
