# SPDX-License-Identifier: Apache-2.0
# trueprof-fleet is a script. It goes beside trueprof, where it looks for that first.

configure_file(fleet/trueprof_fleet.py trueprof-fleet COPYONLY)
install(PROGRAMS "${PROJECT_BINARY_DIR}/trueprof-fleet" TYPE BIN)
