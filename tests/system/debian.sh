#!/usr/bin/env bash
# Usage: sudo tests/system/debian.sh
# Prints the path of a folder with what stands in for Raspberry Pi OS Lite: stock.img, which is x86 Debian Trixie on
# the same two partitions, and its vmlinuz and initrd. It is built once, from the mirror that apt already uses.
set -euo pipefail
version=$(sha256sum <"$0" | cut -c1-12)
folder=${XDG_CACHE_HOME:-$HOME/.cache}/breathprint-system/$version
root=$folder/root
disk_id=b7ea7401
packages=(
  dbus dosfstools e2fsprogs iproute2 kmod linux-image-amd64 python3-numpy python3-pil python3-pip systemd-sysv
  tiny-initramfs udev
)

make_root() {
  local mirror
  # shellcheck disable=SC2016 # these are apt's placeholders
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || { echo "apt knows no Debian mirror; run apt-get update" && exit 1; }
  mmdebstrap --quiet --variant=apt --include="${packages[*]}" --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/'{doc,man,locale}'/*' \
    --dpkgopt='path-exclude=/usr/lib/modules/*/kernel/'{sound,drivers/{gpu,infiniband,media,net/{ethernet,wireless}}}'/*' \
    trixie "$root" "deb $mirror trixie main"
  kernel=$(basename "$root"/usr/lib/modules/*)
  chroot "$root" mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 "$kernel"
  mv "$root/boot/initrd" "$folder/initrd"
  mv "$root/boot/vmlinuz-$kernel" "$folder/vmlinuz"
  mkdir "$root/boot/firmware"
  cat >"$root/etc/fstab" <<FSTAB
PARTUUID=$disk_id-01 /boot/firmware vfat defaults 0 2
PARTUUID=$disk_id-02 / ext4 defaults,noatime 0 1
FSTAB
  # Raspberry Pi OS has this rule too.
  echo 'SUBSYSTEM=="gpio", GROUP="gpio", MODE="0660"' >"$root/etc/udev/rules.d/99-com.rules"
}

# Debian leaves the kernel's GPIO simulator out, so it is built here, in a copy of the root.
add_gpio_simulator() {
  local builder=$folder/builder
  cp -a "$root" "$builder"
  # shellcheck disable=SC2016 # the inner shell expands these
  chroot "$builder" bash -euc '
    apt-get -qq update
    apt-get -qq install -y --no-install-recommends "linux-headers-$0" make xz-utils >/dev/null
    mkdir /build && cd /build
    apt-get -qq download "linux-source-${0%.*}"
    dpkg -x linux-source-*.deb source
    tar -x -I "xz -T0" -f source/usr/src/linux-source-*.tar.xz --wildcards --transform "s,.*/,," \
      "*/drivers/gpio/gpio-sim.c" "*/drivers/gpio/gpiolib.h" "*/kernel/irq/irq_sim.c"
    # What a module may call differs from what built-in code may.
    sed -i "s/handle_simple_irq(irq_to_desc(irqnum))/generic_handle_irq(irqnum)/" irq_sim.c
    printf "#include <linux/module.h>\nMODULE_LICENSE(\"GPL\");\n" >>irq_sim.c
    echo "obj-m := irq_sim.o gpio-sim.o" >Kbuild
    make -s -C "/usr/lib/modules/$0/build" M=/build modules' "$kernel"
  install -D -m 644 -t "$root/usr/lib/modules/$kernel/extra" "$builder"/build/*.ko
  chroot "$root" depmod "$kernel"
  rm -rf "$builder"
}

# Raspberry Pi OS has these two as apt packages. lgpio's newest wheel is for Python 3.12, and loads in 3.13 too.
add_gpio_libraries() {
  local site=$root/usr/local/lib/python3.13/dist-packages
  "${PYTHON:-python3}" -m pip --quiet install --no-deps --only-binary :all: --python-version 3.12 --no-compile \
    --platform manylinux_2_34_x86_64 --root-user-action ignore --target "$site" lgpio==0.2.2.0 rpi-lgpio==0.6
  mv "$site"/_lgpio.*.so "$site/_lgpio.so"
}

make_disk() {
  local disk=$folder/stock.part
  truncate -s 1100M "$disk"
  printf '%s\n' "label-id: 0x$disk_id" 8MiB,64MiB,c 72MiB,,83 | sfdisk --quiet "$disk"
  mkfs.vfat -F 16 -n bootfs --offset $((8 << 11)) "$disk" $((64 << 10)) &>/dev/null
  echo "# The Pi's firmware would read this." | mcopy -i "$disk@@8M" - ::config.txt
  mke2fs -q -t ext4 -L rootfs -d "$root" -E offset=$((72 << 20)) "$disk" $((1100 - 72))M
  mv "$disk" "$folder/stock.img"
  rm -rf "$root"
}

if [[ ! -e $folder/stock.img ]]; then
  rm -rf "$folder"
  mkdir -p "$folder"
  { make_root; add_gpio_simulator; add_gpio_libraries; make_disk; } >&2
fi
echo "$folder"
