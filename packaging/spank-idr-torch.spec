# The version and the dependency follow the headers that the plugin is built against.
%{!?slurm_prefix:%global slurm_prefix /usr}
%global slurm_number %(sed -n 's/^.define SLURM_VERSION_NUMBER *//p' %{slurm_prefix}/include/slurm/slurm_version.h)
%global slurm_year %(n=%{?slurm_number}; expr $((n)) / 65536)
%global slurm_month %(n=%{?slurm_number}; expr $((n / 256 & 255)) + 100 | cut -c2-)
%global slurm_next_month %(expr 1%{slurm_month} + 1 | cut -c2-)

Name:           spank-idr-torch
Version:        @VERSION@
Release:        1.slurm%{slurm_year}.%{slurm_month}%{?dist}
Summary:        Slurm plugin that sets up PyTorch's distributed start-up
License:        MIT
Source0:        %{name}-%{version}.tar.gz
BuildRequires:  gcc make cjson-devel
%if "%{slurm_prefix}" == "/usr"
BuildRequires:  slurm-devel
%endif
Requires:       slurm >= %{slurm_year}.%{slurm_month}
Requires:       slurm < %{slurm_year}.%{slurm_next_month}

# The module is for whichever Python the user brings.
%global __brp_python_bytecompile %{nil}

%description
With "srun --idr-torch" every task gets its rank, its local rank, the node
list, and the master's address and a reserved port.

Installing enables nothing: link %{_datadir}/idr-torch/idr-torch.conf into
the folder that plugstack.conf includes.

%prep
%setup -q

%build
%configure --with-slurm=%{slurm_prefix} --docdir=%{_docdir}/%{name}
%make_build

%install
%make_install
mkdir -p %{buildroot}%{_sysconfdir}/idr-torch/profiles

%files
%license LICENSE
%doc %{_docdir}/%{name}
%{_bindir}/idr-torch
%{_libdir}/slurm/spank_idr_torch.so
%{_datadir}/idr-torch
%{_datadir}/bash-completion/completions/idr-torch
%{_mandir}/man1/idr-torch.1*
%{_mandir}/man5/idr-torch-profile.5*
%{_mandir}/man8/spank_idr_torch.8*
%dir %{_sysconfdir}/idr-torch
%dir %{_sysconfdir}/idr-torch/profiles
