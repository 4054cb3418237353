#!/usr/bin/env bash
# Turns a stock image of 64-bit Raspberry Pi OS Lite into a Breathprint image. It needs no Pi and no loop device.
set -euo pipefail
umask 022
usage="Usage: sudo $0 STOCK KIT OUT
  STOCK  Raspberry Pi OS Lite (Trixie, 64-bit) as it was downloaded: a .img or .img.xz file
  KIT    the folder that deploy/make-kit.sh writes
  OUT    the image to write"
spare_mb=600 # room for an update, until the first start grows the partition to fill the card

fail() {
  echo "Error: $1" >&2
  exit "${2:-1}"
}

check_arguments() {
  [[ ${1:-} != -h && ${1:-} != --help ]] || { echo "$usage" && exit 0; }
  (($# == 3)) || fail "it needs three arguments"$'\n'"$usage" 2
  stock=$1 kit=$2 out=$3
  [[ -f $stock ]] || fail "$stock: there is no such file" 2
  [[ -f $kit/install.sh && -d $kit/wheels ]] || fail "$kit: it is not a kit; deploy/make-kit.sh makes one" 2
  [[ ! -e $out ]] || fail "$out exists already; name a new file" 2
  ((EUID == 0)) || fail "run this with sudo" 2
  local program
  for program in blkid fuse2fs mcopy mke2fs sfdisk unshare xz; do
    command -v $program >/dev/null ||
      fail "$program is missing; on Debian: apt install e2fsprogs fdisk fuse2fs mtools qemu-user-static xz-utils" 2
  done
}

unpack() {
  if [[ $stock == *.xz ]]; then xz -dc "$stock" >"$disk"; else cp --sparse=always "$stock" "$disk"; fi
  local starts
  mapfile -t starts < <(sfdisk --list --quiet --output Start "$disk" 2>/dev/null | tail -n +2)
  ((${#starts[@]} == 2)) || fail "$stock: it does not have the two partitions of a Raspberry Pi OS image" 2
  boot_at=$((starts[0] * 512)) root_at=$((starts[1] * 512))
  mkdir "$work/stock"
  fuse2fs -o "ro,offset=$root_at" "$disk" "$work/stock" >/dev/null || fail "$stock: its second partition cannot be read"
  cp -a "$work/stock" "$root"
  umount "$work/stock"
  mcopy -i "$disk@@$boot_at" ::config.txt "$root/boot/firmware/"
}

# Every card that is written from the image would share these.
refuse_if_used() {
  local found
  found=$(
    cd "$root"
    awk -F: '$2 ~ /^!*\$/ { print "a password for " $1 }' etc/shadow
    find root home etc/NetworkManager/system-connections var/lib/breathprint -type f \
      \( -name authorized_keys -o -name 'id_*' -o -path 'etc/*' -o -path 'var/*' \) 2>/dev/null || true
    mdir -b -i "$disk@@$boot_at" :: | grep -iE 'enrolment|userconf|firstrun|custom\.toml' || true
  )
  [[ -z $found ]] || fail "$stock has been used or customised: it holds ${found%%$'\n'*}. Start from a fresh download" 2
}

install_kit() {
  chroot "$root" true 2>/dev/null || fail "this computer cannot run the image's programs; install qemu-user-static"
  cp -R "$kit" "$root/tmp/kit"
  printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$root/usr/sbin/policy-rc.d" # apt starts no service
  [[ ! -e $root/etc/resolv.conf && ! -L $root/etc/resolv.conf ]] || mv "$root/etc/resolv.conf" "$work/"
  cat /etc/resolv.conf >"$root/etc/resolv.conf"
  # The mounts end with their namespace, so nothing of this computer's is ever inside the folder that is deleted.
  # shellcheck disable=SC2016 # the inner shell expands these
  unshare --mount bash -euc '
    mount -t proc proc "$0/proc"
    mount --rbind /dev "$0/dev"
    chroot "$0" env -i PATH=/usr/sbin:/usr/bin LANG=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
      bash -ec "bash /tmp/kit/install.sh && apt-get clean"' "$root"
  rm -rf "$root/tmp/kit" "$root/usr/sbin/policy-rc.d" "$root/etc/resolv.conf"
  [[ ! -e $work/resolv.conf && ! -L $work/resolv.conf ]] || mv "$work/resolv.conf" "$root/etc/"
}

# Each card makes its own at its first start.
remove_identity() {
  rm -f "$root"/etc/ssh/ssh_host_* "$root"/var/lib/{dbus/machine-id,systemd/{random-seed,credential.secret}}
  if grep -qE '^[0-9a-f]{32}$' "$root/etc/machine-id"; then : >"$root/etc/machine-id"; fi
}

pack() {
  mcopy -o -i "$disk@@$boot_at" "$root/boot/firmware/config.txt" ::
  echo "# The device does not read this example. Save your copy beside it, as breathprint.toml." |
    cat - "$kit/config.toml" | mcopy -o -i "$disk@@$boot_at" - ::breathprint-example.txt
  rm "$root/boot/firmware/config.txt"
  local uuid label size_mb
  uuid=$(blkid --probe --offset "$root_at" --output value --match-tag UUID "$disk")
  label=$(blkid --probe --offset "$root_at" --output value --match-tag LABEL "$disk")
  size_mb=$(($(du -sm "$root" | cut -f1) * 11 / 10 + spare_mb))
  truncate -s "$root_at" "$disk"
  truncate -s "+${size_mb}M" "$disk"
  echo ',+' | sfdisk --quiet --no-reread --no-tell-kernel -N 2 "$disk"
  mke2fs -q -t ext4 -b 4096 -U "$uuid" -L "$label" -d "$root" -E "offset=$root_at" "$disk" "${size_mb}M"
}

check_arguments "$@"
# Beside the output, since the last step is a rename; and private, since it holds programs that run as root.
work=$(mktemp -d "$(realpath "$out").XXXXXX")
trap 'umount "$work/stock" 2>/dev/null || true; rm -rf --one-file-system "$work"' EXIT
disk=$work/disk.img root=$work/root
unpack
refuse_if_used
install_kit
remove_identity
pack
mv "$disk" "$out"
echo "Wrote $out. Write it to a card with Raspberry Pi Imager (\"Use custom\")."
