#!/bin/sh
# Runs each fuzz target, t/fuzz/fuzz_NAME, under ASan and UBSan for $1 seconds (default 60).
set -eu
. t/tools/common.sh

install_build_dependencies
install_packages "$CLANG" "libclang-rt-$LLVM_VERSION-dev"
compiler=$CLANG
configure_build build-fuzz -Db_sanitize=address,undefined -Db_lundef=false \
    '-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all' \
    -Dc_link_args=-fsanitize=fuzzer-no-link

target_names=$(ninja -C build-fuzz -t targets all | sed -n 's|^t/fuzz/fuzz_\([^./]*\):.*|\1|p')
[ -n "$target_names" ] || exit_with_error "t/fuzz/meson.build defines no fuzz target for $compiler"
for name in $target_names; do
    seed_directories=t/fuzz/seeds/$name
    [ -d "$seed_directories" ] || seed_directories=t/$name
    [ -d "$seed_directories" ] || seed_directories='t/fuzz/seeds t/cases'
    build_targets build-fuzz "t/fuzz/fuzz_$name"
    mkdir -p "build-fuzz/corpus/$name"
    # shellcheck disable=SC2086 # split into directories
    run_command_quietly "build-fuzz/t/fuzz/fuzz_$name" -max_total_time="${1:-60}" -timeout=10 \
        -artifact_prefix="build-fuzz/$name-" "build-fuzz/corpus/$name" $seed_directories
    log_message "fuzz_$name: no crash, timeout or invariant violation"
done
