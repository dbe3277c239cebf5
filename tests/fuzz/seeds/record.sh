#!/bin/sh
# SPDX-License-Identifier: Apache-2.0
# Takes trueprof's place in a test: copies the small files that it is given to RECORD_INTO, then runs RECORD_PROGRAM.
count=0
for word; do
  count=$((count + 1))
  if [ -f "$word" ] && [ "$count" -lt 12 ]; then
    head -c 65536 -- "$word" >"$RECORD_INTO/$$.$count"
  fi
done
exec "$RECORD_PROGRAM" "$@"
