# SPDX-License-Identifier: Apache-2.0
# Builds the example against an installed libtrueprof.
cmake_minimum_required(VERSION 3.22)
project(own_stack C)

find_package(trueprof 0.1 REQUIRED)
add_executable(own_stack own_stack.c)
target_compile_options(own_stack PRIVATE -g)
target_link_libraries(own_stack PRIVATE trueprof::trueprof) # or trueprof::static
