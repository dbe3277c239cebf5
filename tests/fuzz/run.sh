#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Builds and runs the fuzz targets. Their starting files, corpora, logs and findings stay in build/fuzz/TARGET.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."

usage() {
  cat <<END
Usage: tests/fuzz/run.sh [-t SECONDS] [-j JOBS] [-c] [TARGET]...
  -t SECONDS  fuzz each target for this long (600)
  -j JOBS     run this many targets at once (one for each processor)
  -c          do not fuzz, but print the line coverage that each target's corpus gives its parsers
Targets: ${all_targets[*]}
END
}

# Usage: field TARGET COLUMN
field() {
  awk -F '\t' -v name="$1" -v column="$2" '$1 == name { print $column }' tests/fuzz/targets.tsv
}

sources_of() {
  local path
  for path in $(field "$1" 4); do
    find "src/$path" -type f
  done
}

# Usage: build FOLDER [CMAKE_OPTION]...
build() {
  local target programs=()
  for target in "${targets[@]}"; do
    programs+=("fuzz_$(field "$target" 2)")
  done
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
    -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld -DTRUEPROF_TESTS=ON "${@:2}" >&2
  cmake --build "$1" --target "${programs[@]}" >&2
}

make_seeds() {
  local sources
  [ ! -d "$work/$1/seeds" ] || return 0
  cmake -S . -B build -G Ninja --log-level=WARNING -DTRUEPROF_TESTS=ON >&2
  cmake --build build --target trueprof object_test symbols_test go_table_test >&2
  mkdir -p "$work/$1"/{corpus,findings}
  mapfile -t sources < <(sources_of "$1")
  PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$PWD/tests/e2e \
    /usr/bin/python3 tests/fuzz/seeds/make.py "$1" "$work/$1" "${sources[@]}" >&2
}

# Sets `corpora` to the folders that a target starts from. New inputs go into the first.
list_corpora() {
  corpora=("$work/$1/corpus" "$work/$1/seeds")
  [ ! -d "tests/fuzz/inputs/$1" ] || corpora+=("$PWD/tests/fuzz/inputs/$1")
}

fuzz() {
  local folder=$work/$1 TIMEFORMAT='%0R s, %0U s user, %0S s system'
  list_corpora "$1"
  if { time "$work/sanitized/tests/fuzz/fuzz_$(field "$1" 2)" -max_total_time="$seconds" -max_len="$(field "$1" 3)" \
    -dict="$folder/dictionary" -artifact_prefix="$folder/findings/" -timeout=20 -malloc_limit_mb=256 \
    -entropic=0 -keep_seed=1 -close_fd_mask=2 -print_final_stats=1 "${corpora[@]}"; } &>"$folder/log"; then
    echo "$1: no finding in $(awk '/number_of_executed_units/ { print $2 }' "$folder/log") runs; $(tail -n 1 "$folder/log")"
  else
    echo "$1: FAILED; see $folder/log"
    grep -E '^SUMMARY|Test unit written' "$folder/log"
    return 1
  fi
}

fuzz_all() {
  local target running=0 status=0
  export UBSAN_OPTIONS=print_stacktrace=1 ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=8
  for target in "${targets[@]}"; do
    if ((running++ >= jobs)); then
      wait -n || status=1
      running=$jobs
    fi
    fuzz "$target" &
  done
  while ((running-- > 0)); do
    wait -n || status=1
  done
  return $status
}

report_coverage() {
  local folder=$work/$1 program path
  program=$work/coverage/tests/fuzz/fuzz_$(field "$1" 2)
  list_corpora "$1"
  rm -f "$folder"/*.profraw
  find "${corpora[@]}" -type f -print0 | LLVM_PROFILE_FILE=$folder/%m.profraw xargs -0 "$program" 2>"$folder/coverage.log"
  llvm-profdata merge -o "$folder/coverage.profdata" "$folder"/*.profraw
  echo "$1"
  llvm-cov report -instr-profile="$folder/coverage.profdata" "$program" >"$folder/coverage.txt"
  for path in $(field "$1" 4); do
    awk -v path="src/$path" '$1 == path || index($1, path "/") == 1 { lines += $8; hit += $8 - $9 }
      END { printf "  %-40s %5d of %5d lines  %5.1f%%\n", path, hit, lines, 100 * hit / lines }' "$folder/coverage.txt"
  done
}

mapfile -t all_targets < <(awk '!/^#/ { print $1 }' tests/fuzz/targets.tsv)
work=$PWD/build/fuzz seconds=600 jobs=$(nproc) coverage=false
while getopts t:j:ch option; do
  case $option in
    t) seconds=$OPTARG ;;
    j) jobs=$OPTARG ;;
    c) coverage=true ;;
    h) usage; exit ;;
    *) usage >&2; exit 2 ;;
  esac
done
targets=("${@:OPTIND}")
[ ${#targets[@]} -gt 0 ] || targets=("${all_targets[@]}")
for target in "${targets[@]}"; do
  [ -n "$(field "$target" 1)" ] || { echo "There is no target $target." >&2; usage >&2; exit 2; }
  make_seeds "$target"
done

if $coverage; then
  build "$work/coverage" -DCMAKE_BUILD_TYPE=None -DCMAKE_{C,CXX}_FLAGS='-fprofile-instr-generate -fcoverage-mapping'
  for target in "${targets[@]}"; do
    report_coverage "$target"
  done
else
  build "$work/sanitized" -DTRUEPROF_LIBFUZZER=ON -DTRUEPROF_SANITIZE=address,undefined,fuzzer-no-link
  fuzz_all
fi
