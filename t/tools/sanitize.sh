#!/bin/sh
# Runs the tests under AddressSanitizer and UndefinedBehaviorSanitizer.
set -eu
. t/tools/common.sh

install_test_dependencies
# Debian packages Clang's sanitizer runtime separately.
case $compiler in clang-[0-9][0-9]) install_packages "libclang-rt-${compiler#clang-}-dev" ;; esac
configure_build build-sanitize -Db_sanitize=address,undefined -Db_lundef=false -Dunit_tests=enabled \
    '-Dc_args=-fsanitize=float-cast-overflow -fno-sanitize-recover=all'
build_targets build-sanitize all development
# The program never exits with status 99, so a sanitizer error is distinct from a failed check.
ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1 \
    meson test -C build-sanitize --print-errorlogs "$@"
