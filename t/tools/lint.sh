#!/bin/sh
# Checks the format and includes, runs the linters, and compiles with warnings as errors.
# All of it applies to the tests too.
set -eu
. t/tools/common.sh

CLANG_FORMAT=clang-format-$LLVM_VERSION
CLANG_TIDY=clang-tidy-$LLVM_VERSION
CLANG_BUILD_DIRECTORY=build-cross/$CLANG # "./dev cross" runs the tests of this build

install_test_dependencies
install_packages git "$CLANG" "$CLANG_FORMAT" "$CLANG_TIDY" \
    "libclang-rt-$LLVM_VERSION-dev" shellcheck libperl-critic-perl libbenchmark-dev

# list_files PATTERN...
list_files() { git ls-files --cached --others --exclude-standard "$@"; }

log_message clang-format
list_files '*.[ch]' '*.cc' | xargs "$CLANG_FORMAT" --dry-run --Werror
log_message shellcheck
list_files dev .ci/run '*.sh' '*.bash' | xargs shellcheck --external-sources
log_message perlcritic
list_files '*.pm' '*.pl' '*.t' | xargs perlcritic --quiet

log_message includes
run_command_quietly perl t/tools/check_includes.t
perl t/tools/check_includes.pl src

# meson uses ccache if it is installed. ccache 4.7 does not hash the file that #embed names, and
# returns a stale object, unless __TIME__ occurs in the source, which disables its direct mode.
for file in $(list_files 'src/*.[ch]' | xargs grep -l '^ *# *embed'); do
    grep -q __TIME__ "$file" ||
        exit_with_error "$file uses #embed, so a comment in it must contain __TIME__ for ccache"
done

log_message "$compiler, with warnings as errors"
build_with_werror build-werror
log_message "$CLANG, with warnings as errors"
compiler=$CLANG
build_with_werror "$CLANG_BUILD_DIRECTORY"

log_message clang-tidy
run_command_quietly "run-$CLANG_TIDY" -quiet -p "$CLANG_BUILD_DIRECTORY"
run_command_quietly "$CLANG_TIDY" --quiet t/bench/peers.cc -- -I. -std=c++23
run_command_quietly "$CLANG_TIDY" --quiet t/kernels/true_cost.c -- -std=gnu23 -Wall -Wextra
