#!/usr/bin/env bash
# Installs the tools that trueprof is compared with, from Debian and conda-forge packages.
# Usage: export PATH="$(bench/install_peers.sh [DIR]):$PATH"
# Gives pprof, go, gimli-addr2line (if rustc is there) and LLVM's symbolizer, nm, objdump, gsymutil and
# profdata in DIR/bin, and google-pprof, eu-addr2line, perf and dot on the system. A second run returns at once.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
dir=${1:-${XDG_CACHE_HOME:-$HOME/.cache}/trueprof-peers}

install_debian_tools() {
  type google-pprof eu-addr2line dot perf &>/dev/null && return
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    google-perftools elfutils graphviz binutils-multiarch linux-perf
}

# The Go package carries pprof's driver as a library. `go tool pprof` pairs it with Go's own
# object reader; with default options it is the stand-alone pprof that C and C++ users run.
build_pprof() {
  local gopath=$dir/gopath
  mkdir -p "$gopath/src/reference"
  cp -r "$("$dir/bin/go" env GOROOT)/src/cmd/vendor/github.com" "$gopath/src/"
  cp "$here/pprof_main.go" "$gopath/src/reference/main.go"
  GO111MODULE=off GOPATH=$gopath CGO_ENABLED=0 "$dir/bin/go" build -o "$dir/bin/pprof" reference
}

# Rust's standard library carries gimli for its backtraces; the driver links that copy.
build_gimli() {
  [ ! -x "$dir/bin/gimli-addr2line" ] && type rustc &>/dev/null || return 0
  RUSTC_BOOTSTRAP=1 rustc --edition 2021 -O -C panic=abort -C lto -C codegen-units=1 \
    -o "$dir/bin/gimli-addr2line" "$here/gimli_addr2line.rs" || echo "going on without gimli"
}

{
  install_debian_tools
  if [ ! -x "$dir/bin/pprof" ]; then
    mkdir -p "$dir/bin"
    micromamba create -y -q -p "$dir/conda" -c conda-forge go-nocgo=1.26 llvm-tools=22
    for tool in go llvm-{symbolizer,nm,objdump,gsymutil,profdata}; do
      ln -sf "$dir/conda/bin/$tool" "$dir/bin/$tool"
    done
    build_pprof
  fi
  build_gimli
} >&2
echo "$dir/bin"
