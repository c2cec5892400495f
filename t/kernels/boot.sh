#!/bin/sh
# Boots a guest with one CPU and no network, and prints the output of COMMANDS.
#
# usage: boot.sh PROGRAM KERNEL_PARAMETERS COMMANDS [QEMU_OPTION...]
#
# COMMANDS is a script for busybox's shell, run as the guest's root. Its PATH contains
# PROGRAM, as pg_test_timing, and true_cost. $CLOCKSOURCE is the path of current_clocksource.
#
# Guest time advances by 2^SHIFT ns per instruction, so a run is deterministic under any host load.
# GUEST_BUILD overrides build-kernels, where "./dev kernels" stores the kernel and busybox.
set -eu
script_directory=$(dirname "$0")
build_directory=${GUEST_BUILD:-$script_directory/../../build-kernels}
program=$1 parameters=$2 commands=$3
shift 3

temp_directory=$(mktemp -d)
trap 'rm -rf "$temp_directory"' EXIT
guest_root=$temp_directory/root
umask 022
mkdir -p "$guest_root/bin" "$guest_root/dev" "$guest_root/proc" "$guest_root/sys" "$guest_root/tmp"
install "$build_directory/guest/busybox" "$build_directory/guest/true_cost" "$guest_root/bin"
ln -s busybox "$guest_root/bin/sh"
install "$program" "$guest_root/bin/pg_test_timing"
ldd "$guest_root"/bin/* 2>/dev/null | grep -o '[[:space:]]/[^ ]*' | sort -u |
    while read -r library; do install -D "$library" "$guest_root$library"; done
install "$script_directory/init.sh" "$guest_root/init"
printf '%s\n' "$commands" >"$guest_root/commands"
find "$guest_root" -exec touch -h -d @0 {} +
(cd "$guest_root" && find . | LC_ALL=C sort | cpio --quiet -o -H newc -R 0:0 --reproducible) \
    >"$temp_directory/initrd"

# The timeout only terminates a guest that hangs.
timeout 900 qemu-system-x86_64 -accel tcg -cpu max -m 256 -nodefaults -nic none -display none \
    -no-reboot -icount "shift=${SHIFT:-0},sleep=off" -rtc base=2020-01-01,clock=vm -seed 1 \
    -serial "file:$temp_directory/console" -serial "file:$temp_directory/output" \
    -kernel "$build_directory/guest/vmlinuz" -initrd "$temp_directory/initrd" \
    -append "console=ttyS0 quiet panic=-1 nokaslr mitigations=off cryptomgr.notests $parameters" \
    "$@" </dev/null || true
if ! grep -q 'the guest has finished' "$temp_directory/console"; then
    echo "the guest did not finish; its console output follows" >&2
    cat "$temp_directory/console" >&2
    exit 2
fi
cat "$temp_directory/output"
