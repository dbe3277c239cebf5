# SPDX-License-Identifier: Apache-2.0
# Compiles the front end in ui/ into the program.

find_program(TRUEPROF_ESBUILD esbuild REQUIRED)
file(GLOB_RECURSE ui_files CONFIGURE_DEPENDS
     "${PROJECT_SOURCE_DIR}/ui/*.js" "${PROJECT_SOURCE_DIR}/ui/*.css" "${PROJECT_SOURCE_DIR}/ui/*.svg")
set(assets_source "${PROJECT_BINARY_DIR}/generated/assets.c")
add_custom_command(
  OUTPUT "${assets_source}"
  COMMAND "${CMAKE_COMMAND}" "-DUI=${PROJECT_SOURCE_DIR}/ui" "-DESBUILD=${TRUEPROF_ESBUILD}"
          "-DOUTPUT=${assets_source}" -P "${CMAKE_CURRENT_LIST_DIR}/embed_assets.cmake"
  DEPENDS ${ui_files} "${CMAKE_CURRENT_LIST_DIR}/embed_assets.cmake"
  COMMENT "Embedding the front end"
  VERBATIM)
target_sources(trueprof_program PRIVATE "${assets_source}")
