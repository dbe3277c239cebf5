# SPDX-License-Identifier: Apache-2.0
# What `cmake --install` and the Debian package hold, besides the library.

add_executable(describe tools/describe.c)
target_compile_definitions(describe PRIVATE TP_VERSION="${PROJECT_VERSION}" TP_DOC_FOLDER="${CMAKE_INSTALL_FULL_DOCDIR}")
target_link_libraries(describe PRIVATE trueprof_core)

function(trueprof_describe kind name destination)
  set(file "${PROJECT_BINARY_DIR}/described/${kind}/${name}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/described/${kind}")
  add_custom_command(OUTPUT "${file}" COMMAND describe ${kind} "${file}" DEPENDS describe)
  add_custom_target(describe_${kind} ALL DEPENDS "${file}")
  install(FILES "${file}" DESTINATION ${destination})
endfunction()

trueprof_describe(man trueprof.1 ${CMAKE_INSTALL_MANDIR}/man1)
trueprof_describe(bash trueprof ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
trueprof_describe(zsh _trueprof ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
trueprof_describe(fish trueprof.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

install(TARGETS trueprof)
install(FILES README.md LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
include(cmake/fleet.cmake)

# The notices of what is linked in statically, as this system's packages give them.
foreach(package libdeflate-dev zlib1g-dev libzstd-dev liblzma-dev libiberty-dev libmd-dev libxxhash-dev libre2-dev
                libabsl-dev libevent-dev libjansson-dev libstdc++6)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${package} OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The trueprof maintainers")
set(CPACK_PACKAGE_DESCRIPTION "Shows where a program spends its time or memory, from its own recordings or
the profiles of Go, gperftools, perf, jemalloc, Java, V8 and others. It has
pprof's flags, reports, shell and web UI, and symbolizes in its own process.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
file(WRITE "${PROJECT_BINARY_DIR}/triggers" "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA "${PROJECT_BINARY_DIR}/triggers")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libedit2, libdebuginfod1, graphviz, python3, \
libllvm21 | libllvm20 | libllvm19 | libllvm18 | libllvm17 | libllvm16 | libllvm15 | libllvm14 | binutils")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS python3-distributed) # with what it recommends, it takes over a gigabyte
include(CPack)
