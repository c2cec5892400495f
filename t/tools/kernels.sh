#!/bin/sh
# Tests the program on Debian's kernel, in qemu guests with faulty clocks.
set -eu
. t/tools/common.sh

guest_directory=$PWD/build-kernels/guest

# The packages are only extracted: installing a kernel would change the host's boot configuration.
fetch_kernel_and_busybox() (
    mkdir -p "$guest_directory/packages" && cd "$guest_directory/packages" || exit
    run_private_apt apt-get amd64 update || log_message "apt-get update failed for some lists"
    kernel_package=$(run_private_apt apt-cache amd64 -q=0 depends linux-image-cloud-amd64 |
        sed -n 's/.*Depends: \(linux-image-[0-9].*\)/\1/p')
    [ -n "$kernel_package" ] || exit_with_error "package linux-image-cloud-amd64 is not in apt's lists"
    unpack_packages amd64 "$kernel_package" busybox-static || exit
    find . -type f -name busybox -perm -u+x -exec mv {} .. \; && mv boot/vmlinuz-* ../vmlinuz &&
        cd .. && rm -rf packages
)

[ "$(uname -sm)" = 'Linux x86_64' ] ||
    exit_with_error "the guests run the host's build, which requires Linux x86_64, not $(uname -sm)"
install_test_dependencies
install_packages qemu-system-x86 cpio
configure_build "$default_build_directory"
build_targets "$default_build_directory" pg_test_timing
if [ ! -f "$guest_directory/vmlinuz" ]; then
    log_message "fetching Debian's kernel"
    run_command_quietly fetch_kernel_and_busybox
fi
$compiler -std=gnu2x -O2 -o "$guest_directory/true_cost" t/kernels/true_cost.c
PROGRAM=$default_build_directory/pg_test_timing \
    exec prove -It/lib -It/kernels t/kernels/guests.t :: "$@"
