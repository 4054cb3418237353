#!/usr/bin/env bash
# Usage: deploy/make-kit.sh OUT [--native]
# Makes a folder from which a Pi installs with no network: the installer, and OUT/wheels. Run it on any computer.
# The same folder makes an image (make-image.sh) or a signed release (fleet publish).
# --native takes wheels for this computer instead of the Pi.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
if (($# < 1)) || [[ $1 == -* || ${2:---native} != --native ]]; then
  echo "Usage: $0 OUT [--native]" >&2
  exit 2
fi
out=$1
machine=${MACHINE:-aarch64} # the system test asks for x86_64
target=(--python-version 3.13)
for glibc in 2014 _2_{17..41}; do # Trixie has glibc 2.41
  target+=(--platform "manylinux${glibc}_$machine")
done
(($# == 1)) || target=()

pip=("${PYTHON:-python3}" -m pip --quiet --disable-pip-version-check)
mkdir -p "$out/wheels"
rm -f "$out"/wheels/*.whl # all of them are installed, so none may be left from an earlier kit
"${pip[@]}" download --no-deps --only-binary :all: "${target[@]}" --dest "$out/wheels" \
  -r <(grep -v ^seabreeze "$here/requirements.txt")
# seabreeze has no wheel for arm64, and only its pure Python part is used. The fixed date makes each build the same.
SOURCE_DATE_EPOCH=1700000000 "${pip[@]}" wheel --no-deps --no-binary seabreeze --wheel-dir "$out/wheels" \
  --config-settings=--global-option=--without-cseabreeze "$(grep ^seabreeze "$here/requirements.txt")"
"${pip[@]}" wheel --no-deps --wheel-dir "$out/wheels" "$here/.."
cp -R "$here"/{install.sh,requirements.txt,config.toml,system} "$out"
echo "Copy $out to the Pi, and there run: sudo bash install.sh"
