#!/bin/sh
# Installs from the clone and from a tarball of its last commit, and tests both installations.
set -eu
. t/tools/common.sh

install_build_dependencies
install_packages scdoc git xz-utils
temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT

# The installed program must compile a --candidate function without the source tree.
cat >"$temp_directory/user_function.c" <<'C'
static inline unsigned bucket(uint64_t ns)
{
    return 63 - (unsigned)__builtin_clzll(ns | 1);
}
C

# test_installation SOURCE_DIRECTORY PROGRAM_NAME
test_installation() (
    source_directory=$1 prefix=$temp_directory/prefix-$2 build_directory=$temp_directory/build-$2
    configure_build "$build_directory" "--prefix=$prefix" "-Dprogram_name=$2"
    run_command_quietly meson install -C "$build_directory"
    [ -z "$(find "$build_directory/t" -name "*.o")" ] ||
        exit_with_error "meson install built test programs"

    for file in "$source_directory"/doc/*.md "$source_directory"/doc/*.svg; do
        cmp "$file" "$prefix/share/doc/$2/${file##*/}"
    done
    cd "$prefix"
    ls "share/man/man1/$2.1" "share/bash-completion/completions/$2" \
        include/pg_test_timing/bucket.h share/pg_test_timing/TestTiming.pm
    # The exit status depends on the host's clocks, so only the output is checked.
    "bin/$2" -d 50ms | grep '^Per loop time'
    "bin/$2" --bucket-bench "--candidate=$temp_directory/user_function.c" --format=json |
        grep -m1 '"user_function"'
)

test_installation "$PWD" pg_test_timing
run_command_quietly meson dist -C "$temp_directory/build-pg_test_timing" --no-tests --allow-dirty
tar -C "$temp_directory" -xf "$temp_directory"/build-pg_test_timing/meson-dist/*.tar.xz
test_installation "$temp_directory"/pg_test_timing-* test_timing
log_message "both installations work"
