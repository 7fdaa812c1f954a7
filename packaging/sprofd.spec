# Packs what is installed in the folder that the macro `tree` names. `make dist` runs this.
%global _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _binary_payload w2.xzdio
%global _build_id_links none
%global __os_install_post %{nil}

Name: sprofd
Version: %{version}
Release: 1
Summary: Sample profiles for AutoFDO builds, with or without branch hardware
License: MIT AND LGPL-2.1-or-later AND LGPL-3.0-or-later AND Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND curl AND Zlib
AutoReqProv: no
Requires: glibc >= 2.31
Requires(post): /usr/bin/systemd-sysusers
Recommends: ca-certificates
Suggests: clang

%description
sprofd samples the branches that running programs take, with eBPF, and writes
profiles with which clang and gcc build those programs faster. Its daemon
samples the whole system all the time, within a budget of CPU and memory.

%install
cp -a %{tree}/. %{buildroot}
install -D -m 644 %{tree}/usr/share/doc/sprofd/examples/sprofd.conf %{buildroot}/etc/sprofd.conf
gzip -9n %{buildroot}/usr/share/man/man*/*
mkdir -p %{buildroot}/usr/share/licenses/sprofd
mv %{buildroot}/usr/share/doc/sprofd/LICENSE %{buildroot}/usr/share/doc/sprofd/licenses/* \
    %{buildroot}/usr/share/licenses/sprofd
rmdir %{buildroot}/usr/share/doc/sprofd/licenses

%post -f %{_sourcedir}/scripts/postinst.sh

%preun -f %{_sourcedir}/scripts/prerm.sh

%postun -f %{_sourcedir}/scripts/postrm.sh

%files
%config(noreplace) /etc/sprofd.conf
/usr/bin/sprofd
/usr/lib/sprofd
/usr/lib/systemd/system/*
/usr/lib/sysusers.d/*
/usr/share/bash-completion/completions/*
%doc /usr/share/doc/sprofd
%license /usr/share/licenses/sprofd
/usr/share/man/man*/*
