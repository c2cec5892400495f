# shellcheck shell=sh
# Package installation and meson builds, for dev and the scripts in t/tools. Writes only to stderr.

LLVM_VERSION=22
CLANG=clang-$LLVM_VERSION
MIN_CLANG_VERSION=19 # the first with #embed
BUILD_PACKAGES='gcc libc6-dev meson ninja-build pkg-config libjansson-dev systemtap-sdt-dev'
TEST_PACKAGES='check scdoc perl libipc-run-perl g++ postgresql-server-dev-all'

source_directory=${source_directory:-$PWD}
# The build that ./dev run, test and kernels share.
# shellcheck disable=SC2034 # read by the scripts that source this file
default_build_directory=$source_directory/${DEV_BUILD_DIRECTORY:-build}

log_message() { printf 'dev: %s\n' "$*" >&2; }

exit_with_error() {
    log_message "$@"
    exit 2
}

has_command() { command -v "$1" >/dev/null; }

# run_command_quietly COMMAND...: prints the output of COMMAND only if it fails.
run_command_quietly() {
    command_output=$("$@" 2>&1) || {
        printf '%s\n' "$command_output" >&2
        return 2
    }
}

run_as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# shellcheck disable=SC2086 # CC may contain arguments
has_header() { echo "#include <$1>" | ${CC:-cc} -E -; }

# is_installed DEBIAN_PACKAGE: tests for the package's commands or files where possible, so that an
# installation from another source is accepted.
is_installed() {
    case $1 in
    gcc) [ -n "${CC:-}" ] || has_command cc ;;
    g++) has_command c++ ;;
    libc6-dev) has_header stdio.h ;;
    systemtap-sdt-dev) [ "$(uname)" != Linux ] || has_header sys/sdt.h ;;
    ninja-build) has_command ninja ;;
    libjansson-dev) pkg-config --exists jansson ;;
    check) pkg-config --exists check ;;
    perl) perl -MTest::More -MJSON::PP -MTAP::Parser -e 1 ;;
    libipc-run-perl) perl -MIPC::Run -e 1 ;;
    # Optional on systems without apt: the tests that include these headers are then skipped.
    postgresql-server-dev-all)
        ! has_command apt-get || [ -f "$(pg_config --includedir-server)/postgres.h" ]
        ;;
    postgresql) [ -x "$(pg_config --bindir)/postgres" ] ;;
    libperl-critic-perl) has_command perlcritic ;;
    meson | pkg-config | scdoc | shellcheck | cmake | git | clang-*) has_command "$1" ;;
    *) dpkg-query -W -f '${Status}\n' "$1" | grep -q ' installed$' ;;
    esac >/dev/null 2>&1
}

can_install_packages() { has_command apt-get && { [ "$(id -u)" -eq 0 ] || has_command sudo; }; }

update_package_lists() {
    [ -z "${package_lists_updated:-}" ] || return 0
    run_as_root apt-get -qq update >&2 || log_message "apt-get update failed for some package lists"
    package_lists_updated=1
}

# install_packages DEBIAN_PACKAGE...: installs those that are missing.
install_packages() {
    missing_packages=
    for package; do
        is_installed "$package" || missing_packages="$missing_packages $package"
    done
    [ -n "$missing_packages" ] || return 0
    can_install_packages ||
        exit_with_error "install these packages first (Debian names):$missing_packages"
    log_message "installing$missing_packages"
    update_package_lists
    # shellcheck disable=SC2086 # split into package names
    run_command_quietly run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y \
        --no-install-recommends -o DPkg::Lock::Timeout=300 $missing_packages
}

# supports_c23 COMPILER
supports_c23() {
    "$1" -std=c2x -fsyntax-only "$source_directory/t/tools/c23_probe.c" >/dev/null 2>&1
}

# Prints the first of cc, $CLANG and the other compilers in PATH that supports C23.
find_c23_compiler() (
    IFS=:
    set -- cc "$CLANG" gcc clang
    for directory in $PATH; do
        for path in "$directory"/gcc-[0-9][0-9] "$directory"/clang-[0-9][0-9]; do
            [ ! -x "$path" ] || set -- "$@" "${path##*/}"
        done
    done
    for candidate; do
        ! supports_c23 "$candidate" || { echo "$candidate" && exit; }
    done
    exit 1
)

# Prints the newest clang-N package with C23 support that apt offers, or nothing.
find_clang_package() {
    apt-cache search --names-only '^clang-[0-9]+$' | sort -t- -k2,2nr |
        awk -F '[- ]' -v minimum="$MIN_CLANG_VERSION" 'NR == 1 && $2 >= minimum { print $1 "-" $2 }'
}

# Sets $compiler to $CC if that is set, and otherwise to a C23 compiler, installed if necessary.
# CC is not exported, because the program reads it for --candidate.
select_compiler() {
    compiler=${CC:-$(find_c23_compiler)} && return
    if can_install_packages; then
        update_package_lists
        compiler=$(find_clang_package)
    fi
    [ -n "$compiler" ] || exit_with_error "no C23 compiler was found or can be installed;" \
        "set CC to GCC 15 or later, or Clang $MIN_CLANG_VERSION or later (see doc/install.md)"
    install_packages "$compiler"
}

install_build_dependencies() {
    # shellcheck disable=SC2086 # split into package names
    install_packages $BUILD_PACKAGES
    select_compiler
}

# run_private_apt PROGRAM ARCHITECTURE ARGUMENT...: runs apt-get or apt-cache with separate package
# lists in the current directory. It requires no root and does not change the system's packages.
run_private_apt() (
    program=$1 architecture=$2
    shift 2
    mkdir -p lists/partial
    "$program" -qq -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture" \
        -o "Dir::Cache=$PWD" -o "Dir::State::Lists=$PWD/lists" -o Dir::State::Status=/dev/null \
        -o "APT::Sandbox::User=$(id -un)" "$@"
)

# unpack_packages ARCHITECTURE PACKAGE...: extracts the packages into the current directory.
# "run_private_apt apt-get ARCHITECTURE update" must have run there.
unpack_packages() (
    architecture=$1
    shift
    run_private_apt apt-get "$architecture" download "$@" || exit
    for package in ./*.deb; do dpkg-deb -x "$package" . || exit; done
    rm -rf lists ./*.bin ./*.deb
)

# By default Debian's package creates and starts a cluster. A temporary setting prevents that.
install_postgresql_server() (
    ! is_installed postgresql || exit 0
    can_install_packages || exit_with_error "install the Debian package postgresql first"
    settings_file=/etc/postgresql-common/createcluster.d/pg_test_timing.conf
    trap 'run_as_root rm -f "$settings_file"' EXIT
    trap 'exit 2' HUP INT TERM
    run_as_root mkdir -p "${settings_file%/*}"
    echo 'create_main_cluster = false' | run_as_root tee "$settings_file" >/dev/null
    install_packages postgresql
)

# unpack_prometheus DIRECTORY: extracts promtool and node_exporter into DIRECTORY. Installing their
# packages would start both services.
unpack_prometheus() (
    mkdir -p "$1/packages" && cd "$1/packages" || exit
    architecture=$(dpkg --print-architecture)
    run_private_apt apt-get "$architecture" update
    unpack_packages "$architecture" prometheus prometheus-node-exporter &&
        mv usr/bin/promtool .. && mv usr/bin/prometheus-node-exporter ../node_exporter &&
        cd .. && rm -rf packages
)

# Appends the directories of PostgreSQL's server, promtool and node_exporter to PATH. On systems
# without apt, these programs are optional.
install_test_dependencies() {
    # shellcheck disable=SC2086 # split into package names
    install_packages $BUILD_PACKAGES $TEST_PACKAGES
    select_compiler
    has_command apt-get || return 0
    install_postgresql_server
    PATH=$PATH:$(pg_config --bindir):$source_directory/build-tools
    if ! has_command promtool || ! has_command node_exporter; then
        log_message "extracting promtool and node_exporter into build-tools"
        run_command_quietly unpack_prometheus "$source_directory/build-tools"
    fi
}

# run_meson_setup BUILD_DIRECTORY [OPTION...]: uses $compiler, through ccache if that is in PATH.
run_meson_setup() {
    case $compiler in
    *ccache*) launcher= ;;
    *) launcher=$(command -v ccache) || launcher= ;;
    esac
    setup_directory=$1
    shift
    run_command_quietly env "CC=${launcher:+ccache }$compiler" \
        meson setup "$@" "$setup_directory" "$source_directory" &&
        echo "$compiler" >"$setup_directory/dev-compiler"
}

# reuse_build BUILD_DIRECTORY [OPTION...]: fails if the directory was configured with a compiler
# other than $compiler, or if meson now rejects its configuration.
reuse_build() {
    [ "$(cat "$1/dev-compiler" || echo cc)" = "$compiler" ] || return
    if [ $# -gt 1 ]; then run_meson_setup "$@" --reconfigure; else ninja -C "$1" build.ninja; fi
}

# configure_build BUILD_DIRECTORY [OPTION...]
configure_build() {
    if [ ! -f "$1/build.ninja" ]; then
        log_message "building in ${1##*/} with $compiler"
        run_meson_setup "$@"
    elif ! reuse_build "$@" >/dev/null 2>&1; then
        # meson cannot change the compiler of a build directory. --wipe preserves its options.
        log_message "rebuilding in ${1##*/} with $compiler"
        run_meson_setup "$@" --wipe
    fi
}

# build_targets BUILD_DIRECTORY [TARGET...]
build_targets() { run_command_quietly ninja -C "$@"; }

# build_with_werror BUILD_DIRECTORY: builds the program and all test programs.
build_with_werror() {
    configure_build "$1" -Dwerror=true -Dunit_tests=enabled
    build_targets "$1" all development
}
