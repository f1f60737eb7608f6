# shellcheck shell=bash
# These functions get what the tests and the demo need from Debian's packages. Source this file.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

update_package_lists() {
  [[ -n ${package_lists_updated:-} ]] && return
  command -v apt-get > /dev/null || {
    echo "apt-get not found: these scripts need Debian; docs/install.md lists the packages" >&2
    return 1
  }
  as_root apt-get -qq update
  package_lists_updated=yes
}

# install_packages NAME...: installs compilers, libraries and tools. Use it for no package that
# brings a service.
install_packages() {
  local name missing=()
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2> /dev/null) == installed ]] ||
      missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends --no-remove "${missing[@]}" > /dev/null
}

build_libraries=(libibverbs-dev libibumad-dev libdw-dev libunwind-dev libfmt-dev libcli11-dev
  nlohmann-json3-dev libre2-dev libarchive-dev libicu-dev libsimdjson-dev libnl-3-dev
  libgoogle-perftools-dev)

install_build_packages() { install_packages g++ cmake ninja-build pkg-config "${build_libraries[@]}"; }

# unpack_only DIR NAME...: unpacks these into a fresh DIR. No package script runs, so no service is
# started or enabled.
unpack_only() {
  local dir=$1 deb
  rm -rf "$dir"
  mkdir -p "$dir/.debs"
  (cd "$dir/.debs" && apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "${@:2}")
  for deb in "$dir"/.debs/*.deb; do dpkg-deb --extract "$deb" "$dir"; done
  rm -r "$dir/.debs"
}

# unpack_packages DIR NAME...: also unpacks the dependencies that the machine lacks. A second call
# does nothing.
unpack_packages() {
  local dir=$1 dependencies
  shift
  [[ $(cat "$dir/.packages" 2> /dev/null) == "$*" ]] && return
  echo "Unpacking $* into $dir"
  update_package_lists
  mapfile -t dependencies < <(apt-get --simulate install --no-install-recommends "$@" |
    awk '$1 == "Inst" { print $2 }')
  unpack_only "$dir" "$@" "${dependencies[@]}"
  echo "$*" > "$dir/.packages"
}

# use_debian DIR SUITE ARCHITECTURE: from here on, apt knows only those packages, and takes none for
# installed. Its lists go to DIR, and the machine's stay as they are. Call it in a subshell.
use_debian() {
  local mirror
  update_package_lists
  # shellcheck disable=SC2016 # For apt to fill in.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  mkdir -p "$1/lists/partial" "$1/none"
  : > "$1/status"
  echo "deb $mirror $2 main" > "$1/sources.list"
  printf '%s "%s";\n' APT::Architecture "$3" APT::Architectures:: "$3" APT::Sandbox::User "$(id -un)" \
    Dir::Cache "$1" Dir::State::Lists "$1/lists" Dir::State::status "$1/status" \
    Dir::Etc::SourceList "$1/sources.list" Dir::Etc::SourceParts "$1/none" > "$1/apt.conf"
  export APT_CONFIG=$1/apt.conf
  apt-get -qq update
}

# unpack_daemons DIR: unpacks Slurm, MUNGE, OpenSM and the fabric simulator, to be run from DIR/run.
unpack_daemons() {
  local dir=$1 program libraries rpath loopback=${1%/*}/tests/libloopback_only.so
  unpack_packages "$dir" slurmd slurmctld slurm-client slurm-wlm-basic-plugins libslurm-dev \
    munge opensm ibsim-utils libumad2sim0 infiniband-diags
  mkdir -p "$dir/run"
  libraries=$dir/usr/lib/$(gcc -print-multiarch)
  ln -sfn "$libraries" "$dir/libraries"
  # From 24.11, slurmd runs a copy of itself with no environment to start the health check.
  install_packages patchelf
  rpath=(--force-rpath --set-rpath "$libraries:$libraries/slurm-wlm")
  if [[ $(patchelf --print-rpath "$dir/usr/sbin/slurmd-wlm") != "$libraries":* ]]; then
    patchelf "${rpath[@]}" "$dir/usr/sbin/slurmd-wlm"
  fi
  # The same goes for slurmstepd and the Prologs of SPANK plugins. A wrapper script will not do,
  # since from 24.11 it starts task hooks through a descriptor of its own file.
  if [[ ! $dir/with-rpath/slurmstepd -nt $dir/usr/sbin/slurmstepd-wlm ]]; then
    mkdir -p "$dir/with-rpath"
    patchelf "${rpath[@]}" --output "$dir/with-rpath/slurmstepd" "$dir/usr/sbin/slurmstepd-wlm"
  fi
  # Debian names the daemons slurmd-wlm and so on, and Slurm 24.11 goes by its own name.
  for program in "$dir"/usr/{bin,sbin}/*-wlm; do
    if [[ -e $program ]]; then ln -sfn "${program##*/}" "${program%-wlm}"; fi
  done
  for program in "$dir"/usr/{bin,sbin}/*; do
    local wrapper=$dir/run/${program##*/} script preload=
    # srun listens, and a job may start it with next to no environment.
    if [[ $program == */srun ]]; then
      preload="[ ! -e \"$loopback\" ] || export LD_PRELOAD=\"\${LD_PRELOAD-$loopback}\""
    fi
    script=$(printf '#!/bin/sh\n%s\nLD_LIBRARY_PATH="%s" exec "%s" "$@"' "$preload" \
      "$libraries:$libraries/slurm-wlm:${libraries/\/usr\/lib\///lib/}" "$program")
    [[ -e $wrapper && $(< "$wrapper") == "$script" ]] && continue
    echo "$script" > "$wrapper"
    chmod +x "$wrapper"
  done
}

# unpack_accounting DIR: unpacks slurmdbd and its database.
unpack_accounting() {
  unpack_packages "$1" slurmdbd slurm-wlm-basic-plugins slurm-wlm-mysql-plugin mariadb-server-core
}

# configure_build BUILD OPTION...: configures a build against the Slurm in BUILD/daemons. Run it at
# the top of the source tree. The tests need only line tables, which build much faster than full
# debug data.
configure_build() {
  local extra
  read -ra extra <<< "${CMAKE_OPTIONS:-}"
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DSLURM_INCLUDE_DIR="$1/daemons/usr/include" \
    -DCMAKE_CXX_FLAGS_RELWITHDEBINFO='-O2 -g1' -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DSTEPMORTEM_TCMALLOC=ON "${@:2}" "${extra[@]}"
}

# get_from_conda_forge DIR PACKAGE...: installs what Debian lacks into DIR.
get_from_conda_forge() {
  [[ -e $1/.complete && $(< "$1/.complete") == "${*:2}" ]] && return
  command -v micromamba > /dev/null || { echo "Getting ${*:2} needs micromamba." >&2 && return 1; }
  rm -rf "$1"
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" &&
    echo "${*:2}" > "$1/.complete"
}
