#!/bin/sh
# Builds for each platform with warnings as errors, and runs the tests where the host can.
# Debian's cross GCC lacks C23, so Clang compiles against its C libraries and libgcc.
set -eu
. t/tools/common.sh

ALL_PLATFORMS="$CLANG musl posix old-x86 aarch64 i686 s390x ppc64le riscv64 windows
    macos-arm64 macos-x86-64 freebsd netbsd openbsd"
ZIG_VERSION=0.17.1
ZIG_MESON_VERSION=1.13.1 # Debian's meson does not recognize zig's linker
tools_directory=$PWD/build-cross/tools
mkdir -p "$tools_directory"

# The functions below read $platform, $compiler, $build_directory, $cross_file and $library_prefix,
# which the loop at the end sets.

# build_platform [MESON_OPTION...]
build_platform() {
    configure_build "$build_directory" -Dwerror=true "$@"
    build_targets "$build_directory"
}

# The slow "scripted" suite tests no platform code, and "./dev test" and "./dev sanitize" run it.
run_tests() {
    run_command_quietly meson test -C "$build_directory" --print-errorlogs \
        --no-suite scripted --no-suite buildfarm
}

# format_meson_array 'WORD...'
format_meson_array() { echo "['$1']" | sed "s/ /', '/g"; }

# write_cross_file SYSTEM CPU_FAMILY ENDIAN ARCHIVER [EMULATOR]
write_cross_file() {
    cat >"$cross_file" <<INI
[host_machine]
system = '$1'
cpu_family = '$2'
cpu = '$2'
endian = '$3'
[binaries]
ar = $(format_meson_array "$4")
pkgconfig = 'pkg-config'
${5:+exe_wrapper = $(format_meson_array "$5")}
[properties]
needs_exe_wrapper = true
emulator = '${5:-}'
pkg_config_libdir = '$library_prefix/pkgconfig'
INI
}

# unpack_libraries DEBIAN_ARCHITECTURE: extracts Jansson and Check into $library_prefix.
unpack_libraries() (
    mkdir -p "$library_prefix" && cd "$library_prefix" || exit
    [ ! -d pkgconfig ] || exit 0
    run_private_apt apt-get "$1" update
    unpack_packages "$1" libjansson-dev check libsubunit-dev || exit
    rm -f usr/lib/*/*.so
    sed -i "s|=/usr|=$PWD/usr|" usr/lib/*/pkgconfig/* && mv usr/lib/*/pkgconfig .
) >/dev/null 2>&1

# Derives deb-src entries from the host's apt sources, which may not have any.
fetch_jansson_source() (
    mkdir -p "$tools_directory/sources/list.d" && cd "$tools_directory/sources" || exit
    cat /etc/apt/sources.list /etc/apt/sources.list.d/*.list 2>/dev/null |
        sed -n 's/^deb /deb-src /p' >sources.list
    for file in /etc/apt/sources.list.d/*.sources; do
        [ ! -f "$file" ] || sed 's/^Types:.*/Types: deb-src/' "$file" >"list.d/${file##*/}"
    done
    set -- apt-get amd64 -o "Dir::Etc::SourceList=$PWD/sources.list" \
        -o "Dir::Etc::SourceParts=$PWD/list.d"
    run_private_apt "$@" update
    run_private_apt "$@" source jansson && mv jansson-*/ ../jansson && cd .. && rm -rf sources
)

# build_jansson [CMAKE_OPTION...]: builds a static Jansson with $compiler into $library_prefix.
build_jansson() {
    [ ! -d "$library_prefix/pkgconfig" ] || return 0
    install_packages cmake dpkg-dev
    [ -d "$tools_directory/jansson" ] || run_command_quietly fetch_jansson_source
    rm -rf "$library_prefix/build"
    # CMake 4 rejects the minimum version that Jansson declares, unless the policy is raised.
    run_command_quietly env "CC=$compiler" cmake -G Ninja -S "$tools_directory/jansson" \
        -B "$library_prefix/build" -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON \
        -DCMAKE_INSTALL_PREFIX="$library_prefix" -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF \
        -DJANSSON_WITHOUT_TESTS=ON "$@"
    build_targets "$library_prefix/build" install
    mv "$library_prefix/lib/pkgconfig" "$library_prefix"
}

# test_linux_target GNU_CPU DEBIAN_ARCHITECTURE CPU_FAMILY ENDIAN EMULATOR [COMPILER_FLAGS]
test_linux_target() {
    # The cross GCC package provides libgcc, the startup files and binutils.
    install_packages qemu-user "gcc-$1-linux-gnu" "libc6-dev-$2-cross"
    compiler="$CLANG --target=$1-linux-gnu${6:+ $6}"
    unpack_libraries "$2" || build_jansson -DCMAKE_SYSTEM_NAME=Linux
    write_cross_file linux "$3" "$4" "$1-linux-gnu-ar" "$5"
    build_platform --cross-file "$cross_file" -Dstatic=true -Dc_link_args=-static
    run_tests
}

# qemu 7.2 corrupts the x87 registers on signal delivery. The tests therefore run natively if the
# kernel supports 32-bit programs, and otherwise under qemu with SSE arithmetic.
test_i686() {
    install_packages libc6-dev-i386-cross
    if /usr/i686-linux-gnu/lib/ld-linux.so.2 --version >/dev/null 2>&1; then
        test_linux_target i686 i386 x86 little env -march=i686
    else
        test_linux_target i686 i386 x86 little qemu-i386 '-msse2 -mfpmath=sse'
    fi
}

# Debian's binutils 2.40 cannot read the RISC-V relocations that Clang emits.
test_riscv64() {
    install_packages "lld-$LLVM_VERSION"
    CC_LD=lld LDFLAGS=-fuse-ld=lld test_linux_target riscv64 riscv64 riscv64 little qemu-riscv64
}

# build_with_zig SYSTEM CPU_FAMILY ZIG_TARGET: zig includes the headers of each target system.
build_with_zig() {
    install_packages python3-venv
    [ -d "$tools_directory/zig" ] || python3 -m venv "$tools_directory/zig"
    "$tools_directory/zig/bin/pip" -q --disable-pip-version-check install \
        "ziglang==$ZIG_VERSION" "meson==$ZIG_MESON_VERSION"
    zig=$(echo "$tools_directory"/zig/lib/*/site-packages/ziglang/zig)
    export ZIG_GLOBAL_CACHE_DIR="$tools_directory/zig-cache" PATH="$tools_directory/zig/bin:$PATH"
    compiler="$zig cc -target $3"
    build_jansson -DCMAKE_SYSTEM_NAME=Generic \
        "-DCMAKE_C_ARCHIVE_CREATE=$zig ar rcs <TARGET> <OBJECTS>" -DCMAKE_C_ARCHIVE_FINISH=
    write_cross_file "$1" "$2" little "$zig ar"
    build_platform --cross-file "$cross_file"
    result="compiled and linked"
}

# musl-gcc wraps Debian's GCC, so a Clang configuration file selects musl's headers and libraries.
test_musl() {
    install_packages musl-dev
    musl_triplet=$(uname -m)-linux-musl
    cat >"$tools_directory/musl.cfg" <<CONFIG
-nostdlibinc -idirafter /usr/include/$musl_triplet
-static -B/usr/lib/$musl_triplet -L/usr/lib/$musl_triplet
CONFIG
    compiler="$CLANG --config=$tools_directory/musl.cfg"
    build_jansson
    PKG_CONFIG_LIBDIR=$library_prefix/pkgconfig build_platform -Dstatic=true
    run_tests
}

# Builds on Linux with the system hidden from meson and the preprocessor, so only POSIX is used.
test_generic_posix() {
    build_jansson
    compiler="$compiler -U__linux__"
    write_cross_file unknown x86_64 little ar env
    build_platform --cross-file "$cross_file"
    run_tests
    run_command_quietly env "PROGRAM=$build_directory/pg_test_timing" perl -It/lib t/plain_posix.t
}

# Tests a CPU without LZCNT or RDTSCP, and the build without Jansson.
test_old_x86() {
    install_packages qemu-user
    write_cross_file linux x86_64 little ar "qemu-x86_64 -cpu core2duo"
    build_platform --cross-file "$cross_file" -Djson=disabled
    MISSING_CLOCKS=rdtscp LACKS_LZCNT=1 run_tests
}

test_windows() {
    install_packages gcc-mingw-w64-x86-64-win32 wine wine64
    export WINEPREFIX="$tools_directory/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
    run_command_quietly /usr/lib/wine/wine64 wineboot --init
    compiler="$CLANG --target=x86_64-w64-mingw32"
    build_jansson -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_RC_COMPILER=x86_64-w64-mingw32-windres
    write_cross_file windows x86_64 little x86_64-w64-mingw32-ar /usr/lib/wine/wine64
    build_platform --cross-file "$cross_file"
    EXPECTED_CLOCKS='system realtime rdtsc' run_tests
}

# The subshell keeps one platform's compiler and environment from affecting the next.
check_platform() (
    result="tests pass"
    case $platform in
    "$CLANG")
        compiler=$CLANG
        build_with_werror "$build_directory"
        run_tests
        ;;
    musl) test_musl ;;
    posix) test_generic_posix ;;
    old-x86) test_old_x86 ;;
    aarch64)
        export EXPECTED_CLOCKS='cntvct isb_cntvct'
        test_linux_target aarch64 arm64 aarch64 little qemu-aarch64
        ;;
    i686) test_i686 ;;
    s390x) test_linux_target s390x s390x s390x big qemu-s390x ;;
    ppc64le) test_linux_target powerpc64le ppc64el ppc64 little qemu-ppc64le ;;
    riscv64) test_riscv64 ;;
    windows) test_windows ;;
    macos-arm64) build_with_zig darwin aarch64 aarch64-macos ;;
    macos-x86-64) build_with_zig darwin x86_64 x86_64-macos ;;
    freebsd | netbsd | openbsd) build_with_zig "$platform" x86_64 "x86_64-$platform" ;;
    *) exit_with_error "unknown platform \"$platform\"; valid platforms: $ALL_PLATFORMS" ;;
    esac
    echo "$platform: $result"
)

install_test_dependencies
install_packages "$CLANG"
# shellcheck disable=SC2086 # split into platform names
[ $# -gt 0 ] || set -- $ALL_PLATFORMS
for platform; do
    build_directory=build-cross/$platform
    cross_file=$tools_directory/$platform.ini
    library_prefix=$tools_directory/$platform
    check_platform
done
