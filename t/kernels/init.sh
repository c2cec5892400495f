#!/bin/sh
# PID 1 of a guest: runs /commands, writes their output to the second serial port, and stops qemu.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
stty -F /dev/ttyS1 raw -echo
mkdir /etc
echo nobody:x:65534:65534::/:/bin/sh >/etc/passwd

# The kernel refines the TSC's frequency for a second before it selects the final clocksource.
CLOCKSOURCE=/sys/devices/system/clocksource/clocksource0/current_clocksource
export CLOCKSOURCE
sleep 2
while [ "$(cat $CLOCKSOURCE)" = tsc-early ]; do sleep 1; done

# The output is buffered in a file, so that serial interrupts do not affect the measurements.
sh /commands >/tmp/output 2>&1 </dev/null
cat /tmp/output >/dev/ttyS1
echo "the guest has finished"
reboot -f
