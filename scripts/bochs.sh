#!/bin/sh
# Runs a program on a processor that Bochs emulates, and prints its output: bochs.sh PROCESSOR PROGRAM
# "bochs --help cpu" lists the processors. Bochs is a whole PC, so this boots the Linux in build/tools/linux.
set -eu

processor=$1 program=$(realpath "$2") linux=$(realpath "$(dirname "$0")/../build/tools/linux/bin/linux")
work=$(mktemp -d)
trap 'cd / && rm -rf "$work"' EXIT
cd "$work"

mkdir root
# shellcheck disable=SC2046
cp --parents --dereference /bin/busybox "$program" $(ldd "$program" | grep -o '/[^ ]*') root
cat >root/init <<END
#!/bin/busybox sh
GLIBC_TUNABLES=glibc.cpu.hwcaps=-XSAVEC '$program' # the loader can crash on Bochs 2.7's XSAVEC
echo "exit status \$?"
/bin/busybox stty -onlcr # waits until the serial port has sent everything
/bin/busybox poweroff -f
END
chmod +x root/init
(cd root && find . | busybox cpio -o -H newc) >initrd

# Bochs 2.7 misdescribes or lacks those four features, and Linux would then turn AVX off or hang.
echo "DEFAULT linux initrd=initrd console=ttyS0,115200 quiet panic=-1 reboot=triple clearcpuid=xsaves,xsavec,pku,fsrm mitigations=off cryptomgr.notests" >syslinux.cfg
mformat -C -i disk -t 128 -h 16 -s 63 ::
syslinux disk
mcopy -i disk "$linux" initrd syslinux.cfg ::

cat >bochsrc <<END
cpu: model=$processor, ips=100000000, reset_on_triple_fault=0
memory: guest=2048, host=2048
ata0-master: type=disk, path=disk, cylinders=128, heads=16, spt=63
boot: disk
com1: enabled=1, mode=file, dev=output
display_library: term
sound: driver=dummy
speaker: enabled=0
panic: action=fatal
END
echo continue >commands # Debian's Bochs starts in its debugger
TERM=dumb timeout -s KILL 40m bochs -f bochsrc -rc commands </dev/null >log 2>&1 || true # a power-off counts as a failure too
cat output || tail log
grep -q '^exit status 0' output
