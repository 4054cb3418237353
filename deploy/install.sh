#!/usr/bin/env bash
# Installs or upgrades Breathprint on 64-bit Raspberry Pi OS Trixie. Safe to run again: the configuration and the
# stored results are kept, and the running version is replaced only by one that has passed its checks.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-/usr/bin/python3}
usb_packages=(libusb-0.1-4 libusb-1.0-0) # only for spectrometers on USB
system_packages=(polkitd python3-numpy python3-pil python3-pip python3-venv tzdata)
pi_packages=(python3-lgpio python3-picamera2 python3-rpi-lgpio python3-spidev) # plain Debian lacks these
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
  is_live= # not so under --root, nor while an image is being made
  [[ -n $root || ! -d /run/systemd/system ]] || is_live=yes
}

prepare_system() {
  ((EUID == 0)) || fail "run this with sudo" 2
  [[ $(getconf LONG_BIT) == 64 ]] || fail "this needs a 64-bit Raspberry Pi OS; see --help" 2
  "$python" -c 'import sys; sys.exit(sys.version_info[:2] != (3, 13))' || fail "this needs Trixie's Python 3.13" 2
  [[ ! -e /etc/rpi-issue ]] || system_packages+=("${pi_packages[@]}")
  if ! install_packages "${system_packages[@]}" "${usb_packages[@]}"; then
    # Release 0.2.0 drove nothing on USB, so its devices can still be upgraded with no network.
    [[ -n $is_live && -z $(missing_packages "${system_packages[@]}") ]] ||
      fail "these must come from apt, which needs a network once: $(missing_packages "${system_packages[@]}" "${usb_packages[@]}")"
    echo "A spectrometer on USB will not work until apt installs: $(missing_packages "${usb_packages[@]}")"
  fi
  enable_buses
}

missing_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  echo "${missing[*]}"
}

install_packages() {
  local missing
  read -ra missing <<<"$(missing_packages "$@")"
  ((${#missing[@]} == 0)) || { apt-get update && apt-get install -y --no-install-recommends "${missing[@]}"; }
}

# As raspi-config would, which needs a running Pi.
enable_buses() {
  local settings=/boot/firmware/config.txt bus
  [[ -e $settings ]] || return 0
  for bus in spi i2c_arm; do
    grep -qx "dtparam=$bus=on" $settings || printf '\n[all]\ndtparam=%s=on\n' $bus >>$settings
  done
  echo i2c-dev >/etc/modules-load.d/breathprint.conf
}

# A virtual environment cannot be moved, so each install gets a folder of its own and `current` points at one.
build_release() {
  mkdir -p "$home"
  (umask 077 && touch "$home/lock")
  exec 9<"$home/lock"
  flock --nonblock 9 || fail "an update is being installed; try again when it has ended"
  release=$(mktemp -d "$home/release.XXXXXX")
  scratch=$(mktemp -d)
  is_stopped=
  trap clean_up EXIT
  chmod 755 "$release"
  if [[ -z $wheels ]]; then
    PYTHON=$python bash "$here/make-kit.sh" "$scratch/kit" --native >/dev/null ||
      fail "the packages could not be downloaded; nothing was changed"
    wheels=$scratch/kit/wheels
  fi
  # The release keeps its wheels, so that an update needs only those that have changed.
  install -D -m 644 -t "$release/wheels" "$wheels"/*.whl
  "$python" -m venv --system-site-packages --without-pip "$release"
  # The service cannot write bytecode, and imports are several times slower without it.
  "$python" -m pip --python "$release/bin/python" --quiet --disable-pip-version-check install --compile \
    --no-deps --ignore-installed --root-user-action ignore --no-index --find-links "$release/wheels" \
    -r "$here/requirements.txt" "$release"/wheels/*.whl ||
    fail "the packages could not be installed; nothing was changed"
}

# However the installer ends, Ctrl-C included, a device that was running runs again.
clean_up() {
  [[ -z $is_stopped ]] || systemctl stop breathprint-trial || true
  rm -rf "$scratch" "$home/next"
  [[ $home/current -ef $release ]] || rm -rf "$release"
  [[ -z $is_stopped || ! -e $home/current ]] || systemctl start breathprint || true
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
  local unit units=$root/etc/systemd/system
  for unit in .service -boot.service -update.service -update.path; do
    put "system/breathprint$unit" /etc/systemd/system
  done
  sed '/^\[Install\]/,$d' "$units/breathprint.service" >"$units/breathprint-trial.service"
  put system/breathprint-trial.conf /etc/systemd/system/breathprint-trial.service.d
  put system/breathprint.conf /etc/sysusers.d
  put system/70-breathprint.rules /etc/udev/rules.d
  put system/50-breathprint.rules /etc/polkit-1/rules.d
  mkdir -p "$root/media/breathprint" "$root/usr/local/bin"
  systemd-sysusers --root "${root:-/}" "$root/etc/sysusers.d/breathprint.conf"
}

# On this device's own instruments, models and a copy of its results.
try_release() {
  systemctl daemon-reload
  is_stopped=yes
  systemctl stop breathprint
  ln -sfn "$(basename "$release")" "$home/next"
  systemctl --quiet start breathprint-trial ||
    fail "the new version does not work on this device, and was not installed"$'\n'"$(tail -n 1 /run/breathprint-trial.txt)"
}

switch_release() {
  local from_0_2_0=$home/upgrading-0.2.0 # a file, so that a second run after a power cut still knows
  [[ ! -e $home/current || -d $home/current/wheels ]] || touch "$from_0_2_0"
  sync -f "$release" # on the card before anything points at it
  ln -sfn "$(basename "$release")" "$home/next"
  mv -T "$home/next" "$home/current"
  ln -sfn ../../../opt/breathprint/current/bin/breathprint "$root/usr/local/bin/breathprint"
  sync -f "$release"
  rm -f "$home/previous"
  find "$home" -maxdepth 1 -name 'release.*' ! -samefile "$release" -exec rm -rf {} +
  systemctl --quiet --root "${root:-/}" enable breathprint breathprint-boot breathprint-update.path
  exec 9<&-
  # That release kept the fleet's keys only with the daemon. This is the one time that they are taken from there.
  local enrolment=$root/var/lib/breathprint/fleet/enrolment.json
  if [[ -e $from_0_2_0 && -f $enrolment ]]; then
    "$release/bin/breathprint" software trust "$enrolment" || true
  fi
  rm -f "$from_0_2_0"
}

start_service() {
  is_stopped=
  udevadm control --reload
  udevadm trigger --subsystem-match tty --subsystem-match usb --subsystem-match dma_heap
  systemctl start breathprint-update.path breathprint || fail "it is installed but did not start; see: journalctl -u breathprint"
}

read_options "$@"
home=$root/opt/breathprint
config=$root/etc/breathprint/config.toml
[[ -n $root ]] || prepare_system
build_release
check_release
install_files
[[ -z $is_live ]] || try_release
switch_release
[[ -z $is_live ]] || start_service
echo "Installed. Describe the parts in $config, then run: sudo systemctl restart breathprint"
