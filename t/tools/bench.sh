#!/bin/sh
# Builds the program and the tools it is compared with, and benchmarks them in one run.
# The machine must be otherwise idle.
set -eu
. t/tools/common.sh

# install_conda_packages PREFIX PACKAGE...: does nothing if PREFIX exists.
install_conda_packages() {
    [ ! -d "$1" ] || return 0
    log_message "installing from conda-forge into ${1##*/}"
    run_command_quietly micromamba create -y -c conda-forge -p "$@"
}

install_test_dependencies
install_packages libbenchmark-dev fio mawk time
configure_build build-bench
build_targets build-bench pg_test_timing development

if [ ! -f build-bench/duckdb/installed ]; then
    install_packages python3-venv
    run_command_quietly python3 -m venv build-bench/duckdb
    run_command_quietly build-bench/duckdb/bin/pip install duckdb
    touch build-bench/duckdb/installed
fi

hdr_prefix=$PWD/build-bench/hdrhistogram
if has_command micromamba; then
    install_conda_packages "$hdr_prefix" hdrhistogram-c
    install_conda_packages "$PWD/build-bench/postgresql-18" postgresql=18
fi
hdr_library=$(ls "$hdr_prefix/lib/libhdr_histogram.so" 2>/dev/null) || true
c++ -O2 -I. -isystem "$hdr_prefix/include" t/bench/peers.cc -o build-bench/peers \
    -lbenchmark -pthread ${hdr_library:+"$hdr_library" "-Wl,-rpath,$hdr_prefix/lib"}

$compiler -std=c2x -O2 -shared -fPIC -D_GNU_SOURCE -Isrc t/bench/slower_clock.c \
    -o build-bench/slower_clock.so -ldl

SOURCE=$PWD PROGRAM=$PWD/build-bench/pg_test_timing BUILD=$PWD/build-bench \
    exec perl -It/lib -It/bench t/bench/main.pl "$@"
