# SPDX-License-Identifier: Apache-2.0
# libtrueprof, shared and static, and the files that let pkg-config and CMake find it.
include(CMakePackageConfigHelpers)

trueprof_sources(api_sources api)
add_library(trueprof_api OBJECT ${api_sources})
set(library_objects $<TARGET_OBJECTS:trueprof_api> $<TARGET_OBJECTS:trueprof_symbolizer>)

set(version_script ${PROJECT_SOURCE_DIR}/src/api/trueprof.map)
add_library(trueprof_shared SHARED ${library_objects})
target_link_libraries(trueprof_shared PRIVATE ${TRUEPROF_SYMBOLIZER_LIBRARIES})
target_link_options(trueprof_shared PRIVATE -Wl,--version-script=${version_script})
set_target_properties(trueprof_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${version_script}
                                                 EXPORT_NAME trueprof)

# An archive has no version script. So all is first linked into one object, with the libraries that are linked
# statically, and every symbol but the public ones is made local.
set(bundled_libraries ${TRUEPROF_SYMBOLIZER_LIBRARIES})
list(FILTER bundled_libraries INCLUDE REGEX "\\.a$")
set(needed_libraries ${TRUEPROF_SYMBOLIZER_LIBRARIES})
list(FILTER needed_libraries EXCLUDE REGEX "\\.a$")
list(TRANSFORM needed_libraries REPLACE "^Threads::Threads$" "pthread")
list(TRANSFORM needed_libraries REPLACE "^.*/lib(.*)\\.so$" "\\1")
file(READ ${version_script} exports)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_script})
string(REGEX MATCHALL "trueprof_[a-z_]+" roots "${exports}")
list(TRANSFORM roots PREPEND "-Wl,--undefined=")
set(merged_object ${PROJECT_BINARY_DIR}/libtrueprof.o)
add_custom_command(
  OUTPUT ${merged_object}
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -Wl,--gc-sections ${roots} -o ${merged_object}
          ${library_objects} ${bundled_libraries}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=trueprof_* ${merged_object}
  DEPENDS trueprof_api trueprof_symbolizer ${library_objects}
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(trueprof_static STATIC ${merged_object})
target_link_libraries(trueprof_static INTERFACE ${needed_libraries})
set_target_properties(trueprof_static PROPERTIES EXPORT_NAME static)

set_target_properties(trueprof_shared trueprof_static PROPERTIES OUTPUT_NAME trueprof LINKER_LANGUAGE C)
add_custom_target(library DEPENDS trueprof_shared trueprof_static)

# The .pc file finds the prefix from its own place, so that `cmake --install --prefix` works.
set(pc_folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_include ${pc_folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN needed_libraries " -l" pc_libraries)
configure_file(cmake/trueprof.pc.in trueprof.pc @ONLY)
write_basic_package_version_file(trueprof-config-version.cmake COMPATIBILITY SameMajorVersion)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/trueprof)
install(TARGETS trueprof_shared trueprof_static EXPORT trueprof
        LIBRARY COMPONENT library ARCHIVE COMPONENT library INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/trueprof.h TYPE INCLUDE COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/trueprof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT library)
install(EXPORT trueprof NAMESPACE trueprof:: FILE trueprof-config.cmake DESTINATION ${package_folder} COMPONENT library)
install(FILES ${PROJECT_BINARY_DIR}/trueprof-config-version.cmake DESTINATION ${package_folder} COMPONENT library)
