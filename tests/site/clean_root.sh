# shellcheck shell=bash
# These functions make minimal Debian systems below build/roots. Source this file as root, at the
# top of the source tree.

roots=$PWD/build/roots

# make_root NAME SUITE: makes a fresh system. No package in it can start a service.
make_root() {
  local root=$roots/$1 base=$roots/$2.base
  if [[ ! -e $base/.complete ]]; then
    echo "Making a minimal Debian $2"
    install_packages debootstrap git
    rm -rf --one-file-system "$base"
    mkdir -p "$roots"
    unshare --mount debootstrap --variant=minbase "$2" "$base" > "$base.log"
    printf '#!/bin/sh\nexit 101\n' > "$base/usr/sbin/policy-rc.d"
    chmod +x "$base/usr/sbin/policy-rc.d"
    echo force-unsafe-io > "$base/etc/dpkg/dpkg.cfg.d/scratch-system"
    touch "$base/.complete"
  fi
  rm -rf --one-file-system "$root"
  cp -a "$base" "$root"
  cp /etc/hosts /etc/resolv.conf "$root/etc/"
  # It reaches the mirror as this machine does.
  apt-config dump Acquire::http Acquire::Check-Valid-Until > "$root/etc/apt/apt.conf.d/as-the-host"
}

# copy_sources NAME [FOLDER]: copies the present sources to FOLDER or /src. A file that differs gets
# the time of the copy, because its own may be older than what was built from the file it replaces.
copy_sources() {
  local tree=$roots/$1${2:-/src} file
  mkdir -p "$tree"
  git ls-files -z --cached --others --exclude-standard | while IFS= read -rd '' file; do
    [[ -e $file ]] || continue
    cmp --silent "$file" "$tree/$file" || cp --parents --preserve=mode "$file" "$tree"
  done
}

# in_root NAME COMMAND: runs a shell command there. Its mounts end with it.
in_root() {
  # shellcheck disable=SC2016
  unshare --mount bash -euc '
    mount --bind "$1" "$1"
    for shared in proc sys dev; do mount --rbind "/$shared" "$1/$shared"; done
    cd "$1" && pivot_root . mnt && umount --lazy /mnt
    cd / && HOME=/root LC_ALL=C DEBIAN_FRONTEND=noninteractive exec bash -eo pipefail -c "$2"
  ' in_root "$roots/$1" "$2"
}
