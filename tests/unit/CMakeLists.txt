# SPDX-License-Identifier: Apache-2.0
# Each NAME_test.c is a cmocka program. The files under support/ are linked into all of them.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
include_directories(.)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC EXCLUDE_FROM_ALL ${support_sources})

add_custom_target(unit_tests)
file(GLOB test_sources CONFIGURE_DEPENDS *_test.c)
foreach(source IN LISTS test_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE test_support trueprof_core ${CMOCKA_LIBRARY})
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_link_libraries(library_test PRIVATE trueprof_api)
