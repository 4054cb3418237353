#!/usr/bin/env bash
# Installs or upgrades Breathprint on 64-bit Raspberry Pi OS Trixie. Safe to run again: the configuration and the
# stored results are kept, and the running version is replaced only by one that has passed its checks.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-/usr/bin/python3}
system_packages=(
  polkitd python3-lgpio python3-numpy python3-picamera2 python3-pil python3-pip python3-rpi-lgpio python3-spidev
  python3-venv
)
usage="Usage: sudo $0 [--wheels DIR] [--root DIR]
  --wheels DIR  install from these wheels, with no network (default: ./wheels, if it is beside this script)
  --root DIR    put the files under DIR and touch nothing else, to see what would be installed"

fail() {
  echo "Error: $1" >&2
  exit "${2:-1}"
}

read_options() {
  root=
  wheels=
  [[ ! -d $here/wheels ]] || wheels=$here/wheels
  while (($#)); do
    case $1 in
      --wheels | --root)
        [[ -d ${2:-} ]] || fail "$1 needs a folder that exists" 2
        printf -v "${1#--}" %s "$(realpath "$2")"
        shift 2
        ;;
      -h | --help) echo "$usage" && exit 0 ;;
      *) fail "there is no option $1"$'\n'"$usage" 2 ;;
    esac
  done
  root=${root%/}
}

prepare_system() {
  ((EUID == 0)) || fail "run this with sudo" 2
  [[ $(dpkg --print-architecture) == arm64 ]] || fail "this needs a 64-bit Raspberry Pi OS; see --help" 2
  "$python" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 13))' || fail "this needs Trixie's Python 3.13" 2
  local package missing=()
  for package in "${system_packages[@]}"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  if ((${#missing[@]})); then
    { apt-get update && apt-get install -y --no-install-recommends "${missing[@]}"; } ||
      fail "these must come from apt, which needs a network once: ${missing[*]}"
  fi
  if command -v raspi-config >/dev/null; then
    raspi-config nonint do_spi 0
    raspi-config nonint do_i2c 0
  fi
}

# A virtual environment cannot be moved, so each install gets a folder of its own and `current` points at one.
build_release() {
  mkdir -p "$home"
  release=$(mktemp -d "$home/release.XXXXXX")
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"; [[ $home/current -ef $release ]] || rm -rf "$release"' EXIT
  chmod 755 "$release"
  "$python" -m venv --system-site-packages --without-pip "$release"
  local source=("$here/..")
  [[ -z $wheels ]] || source=(--no-index --find-links "$wheels" breathprint)
  # The service cannot write bytecode, and imports are several times slower without it.
  "$python" -m pip --python "$release/bin/python" --quiet --disable-pip-version-check install --compile \
    --no-deps --ignore-installed --root-user-action ignore -r "$here/requirements.txt" "${source[@]}" ||
    fail "the packages could not be installed; nothing was changed"
}

check_release() {
  "$release/bin/breathprint" doctor --emulate --state "$scratch/state" >"$scratch/doctor.txt" 2>&1 ||
    fail "the new version fails its checks; nothing was changed"$'\n'"$(cat "$scratch/doctor.txt")"
  if [[ -e $config ]]; then
    "$release/bin/python" -P -m device.config "$config" ||
      fail "the new version cannot use this configuration; nothing was changed"
  fi
}

install_files() {
  put() { install -D -m 644 "$here/$1" "$root$2/$(basename "$1")"; }
  [[ -e $config ]] || put config.toml /etc/breathprint
  put system/breathprint.service /etc/systemd/system
  put system/breathprint.conf /etc/sysusers.d
  put system/70-breathprint.rules /etc/udev/rules.d
  put system/50-breathprint.rules /etc/polkit-1/rules.d
  mkdir -p "$root/media/breathprint" "$root/usr/local/bin"
  systemd-sysusers --root "${root:-/}" "$root/etc/sysusers.d/breathprint.conf"
}

switch_release() {
  [[ -n $root ]] || systemctl stop breathprint 2>/dev/null || true
  sync -f "$release" # on the card before anything points at it
  ln -sfn "$(basename "$release")" "$home/next"
  mv -T "$home/next" "$home/current"
  ln -sfn ../../../opt/breathprint/current/bin/breathprint "$root/usr/local/bin/breathprint"
  sync -f "$release"
  find "$home" -maxdepth 1 -name 'release.*' ! -samefile "$release" -exec rm -rf {} +
  systemctl --quiet --root "${root:-/}" enable breathprint
}

start_service() {
  udevadm control --reload
  udevadm trigger --subsystem-match tty --subsystem-match dma_heap
  systemctl daemon-reload
  systemctl start breathprint || fail "it is installed but did not start; see: journalctl -u breathprint"
}

read_options "$@"
home=$root/opt/breathprint
config=$root/etc/breathprint/config.toml
[[ -n $root ]] || prepare_system
build_release
check_release
install_files
switch_release
[[ -n $root ]] || start_service
echo "Installed. Describe the parts in $config, then run: sudo systemctl restart breathprint"
