#!/usr/bin/env bash
# Usage: tests/deploy/arm64.sh
# Prints the path of a `python` that runs this checkout on an emulated Cortex-A53, with what a Pi would have:
# Debian Trixie's arm64 Python, numpy and Pillow, and the wheels in deploy/requirements.txt. It needs no root,
# and is built once in the user's cache. Packages come from the Debian mirror that apt already uses.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/../.." && pwd)
version=$( (echo "$checkout" && cat "$0" "$checkout/deploy/requirements.txt") | sha256sum | cut -c1-12)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/breathprint-arm64
folder=$cache/$version
root=$folder/root

unpack_debian() {
  local mirror apt=$folder/apt
  # shellcheck disable=SC2016 # these are apt's placeholders
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  [[ -n $mirror ]] || { echo "apt knows no Debian mirror; run apt-get update" && exit 1; }
  mkdir -p "$apt"/{lists,archives}/partial "$apt/empty" "$root/proc"
  touch "$apt/status"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >"$apt/sources.list"
  local get=(
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
    -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)" -o "Dir::Cache=$apt" -o "Dir::State=$apt"
    -o "Dir::State::status=$apt/status" -o "Dir::Etc::SourceList=$apt/sources.list"
    -o "Dir::Etc::SourceParts=$apt/empty"
  )
  "${get[@]}" update
  "${get[@]}" install -y --download-only --no-install-recommends python3 python3-numpy python3-pil libstdc++6
  for package in "$apt"/archives/*.deb; do
    dpkg -x "$package" "$root"
  done
  rm -rf "$apt"
  ln -s usr/lib "$root/lib"
  # onnxruntime crashes on import if it is shown the x86 host's.
  printf 'processor\t: 0\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\nCPU architecture: 8
CPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n' >"$root/proc/cpuinfo"
}

unpack_wheels() {
  "$checkout/deploy/make-kit.sh" "$folder/kit"
  rm "$folder"/kit/wheels/breathprint-*.whl
  for wheel in "$folder"/kit/wheels/*.whl; do
    "${PYTHON:-python3}" -m zipfile -e "$wheel" "$folder/site"
  done
  rm -rf "$folder/kit"
}

write_wrapper() {
  local libraries=$root/usr/lib/aarch64-linux-gnu
  # -0 makes this script `sys.executable`, so that child processes are emulated too.
  cat >"$folder/python.part" <<WRAPPER
#!/bin/sh
exec qemu-aarch64-static -cpu cortex-a53 -L "$root" -0 "$folder/python" \\
  -E "LD_LIBRARY_PATH=$libraries/blas:$libraries/lapack" -E "PYTHONHOME=$root/usr" \\
  -E "PYTHONPATH=$checkout:$folder/site:$root/usr/lib/python3/dist-packages" \\
  -E "PYTHONPYCACHEPREFIX=$folder/bytecode" "$root/usr/bin/python3.13" "\$@"
WRAPPER
  chmod +x "$folder/python.part"
  mv "$folder/python.part" "$folder/python"
}

mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
if [[ ! -x $folder/python ]]; then
  rm -rf "$folder"
  unpack_debian >&2
  unpack_wheels >&2
  write_wrapper
fi
echo "$folder/python"
