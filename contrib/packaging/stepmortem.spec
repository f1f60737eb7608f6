# Build this with contrib/packaging/build, which defines stepmortem_version.

# Only "show" on thousands of nodes gains from these: build rpm --with simdjson --with tcmalloc
%bcond_with simdjson
%bcond_with tcmalloc

# Slurm loads only plugins of its own release, such as 24.11.
%global slurm_number %(echo SLURM_VERSION_NUMBER | cpp -P -include slurm/slurm_version.h | tail -n 1)
%global slurm_release %(n=%{slurm_number}; printf %%d.%%02d $((n >> 16)) $((n >> 8 & 255)))
%global slurm_too_new %(n=%{slurm_number}; printf %%d.%%02d $((n >> 16)) $(((n >> 8 & 255) + 1)))

Name:           stepmortem
Version:        %{stepmortem_version}
# The release names Slurm's version, so that dnf takes a rebuild for an upgrade.
Release:        1.slurm%{slurm_release}%{?dist}
Summary:        Why a Slurm job died, and a health check for InfiniBand and RoCE
License:        GPL-2.0-or-later
Source:         %{name}-%{version}.tar.gz
BuildRequires:  cmake >= 3.20, gcc-c++, libstdc++-static, make, slurm-devel >= 22.05
BuildRequires:  systemd-rpm-macros
BuildRequires:  cli11-devel, elfutils-devel, fmt-devel, json-devel, libarchive-devel, libnl3-devel
BuildRequires:  libicu-devel, libunwind-devel, rdma-core-devel, re2-devel
%{?with_simdjson:BuildRequires:  simdjson-devel}
%{?with_tcmalloc:BuildRequires:  gperftools-devel}

%description
The recorder of steps, a HealthCheckProgram that drains and undrains nodes, and
the command that gives one summary for each job. None of them is tied to a
release of Slurm.

%package plugin
Summary:        stepmortem's SPANK plugin, for Slurm %{slurm_release}
Requires:       slurm >= %{slurm_release}, slurm < %{slurm_too_new}, libunwind

%description plugin
It records each step and catches crashes of slurmstepd. Installing it changes no
setting of Slurm's: add it to plugstack.conf.

%prep
%setup -q

%build
%{?set_build_flags}
cmake -B rpm-build -DCMAKE_INSTALL_PREFIX=/usr -DSLURM_BIN_DIR=/usr/bin -DCMAKE_BUILD_TYPE=None \
  -DSTEPMORTEM_SIMDJSON=%{with simdjson} \
  -DSTEPMORTEM_TCMALLOC=%{with tcmalloc}
cmake --build rpm-build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install rpm-build
install -Dm644 contrib/stepmortem.conf %{buildroot}/etc/stepmortem/stepmortem.conf
mkdir -p %{buildroot}/usr/lib/systemd/system-preset
printf 'enable stepmortem-recorder.service\ndisable stepmortem-annotate.timer\n' \
  > %{buildroot}/usr/lib/systemd/system-preset/80-stepmortem.preset

%post
%{?systemd_post:%systemd_post stepmortem-recorder.service}
if [ "$1" = 1 ] && [ -d /run/systemd/system ]; then systemctl start stepmortem-recorder || :; fi

%preun
%{?systemd_preun:%systemd_preun stepmortem-recorder.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart stepmortem-recorder.service}

%files
%license COPYING
%doc README.md CHANGELOG.md docs/*.md docs/*.png
%dir /etc/stepmortem
%config(noreplace) /etc/stepmortem/stepmortem.conf
/usr/bin/stepmortem
/usr/sbin/stepmortem-health
/usr/libexec/stepmortem
/usr/lib/systemd/system/stepmortem-*
/usr/lib/systemd/system-preset/80-stepmortem.preset
/usr/share/bash-completion/completions/stepmortem
/usr/share/man/man[158]/stepmortem*
/usr/share/stepmortem

%files plugin
%license COPYING
/usr/lib/stepmortem
