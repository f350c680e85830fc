noinst_LIBRARIES = libidr.a
libidr_a_SOURCES = \
	src/util/buf.c src/util/buf.h \
	src/step/checkin.c src/step/checkin.h \
	src/util/env.c src/util/env.h \
	src/util/error.c src/util/error.h \
	src/plan/facts.c src/plan/facts.h \
	src/plan/gpu.c src/plan/gpu.h \
	src/step/guess.c src/step/guess.h \
	src/step/hostlist.c src/step/hostlist.h \
	src/config/profile_dirs.c src/config/profile_dirs.h \
	src/util/limits.h \
	src/plan/marker.c src/plan/marker.h \
	src/plan/plan.c src/plan/plan.h \
	src/config/profile.c src/config/profile.h \
	src/step/roster.c src/step/roster.h \
	src/plan/rules.c src/plan/rules.h \
	src/config/settings.c src/config/settings.h \
	src/plan/template.c src/plan/template.h \
	src/util/text.c src/util/text.h \
	src/net/address.c src/net/address.h \
	src/step/local.c src/step/local.h \
	src/node/shared.c src/node/shared.h \
	src/node/link.c src/node/link.h \
	src/step/host.c src/step/host.h \
	src/srun/connections.c src/srun/connections.h \
	src/net/io.c src/net/io.h \
	src/srun/listener.c src/srun/listener.h \
	src/node/join.c src/node/join.h \
	src/proto/order.c src/proto/order.h \
	src/net/ports.c src/net/ports.h \
	src/util/log.c src/util/log.h \
	src/srun/session.c src/srun/session.h \
	src/proto/messages.c src/proto/messages.h

# Built as a program, so that no libtool and no .la file is needed. srun unloads its plugins while
# their code may still run, hence nodelete.
if WITH_SLURM
pluginexecdir = $(plugindir)
pluginexec_PROGRAMS = spank_idr_torch.so
endif
spank_idr_torch_so_SOURCES = \
	src/spank/hooks.h \
	src/spank/launcher.c \
	src/spank/mpir.c \
	src/spank/plugin.c \
	src/spank/stepd.c \
	src/spank/task.c
spank_idr_torch_so_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
spank_idr_torch_so_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/spank/exports.map
spank_idr_torch_so_LDADD = libidr.a
EXTRA_spank_idr_torch_so_DEPENDENCIES = src/spank/exports.map
EXTRA_DIST += src/spank/exports.map

# The tests link the command's parsers too.
noinst_LIBRARIES += libidrcli.a
libidrcli_a_SOURCES = \
	src/cli/doctor/release.c src/cli/doctor/release.h \
	src/cli/doctor/siteconf.c src/cli/doctor/siteconf.h

bin_PROGRAMS = idr-torch
idr_torch_SOURCES = \
	src/cli/batch.c src/cli/batch.h \
	src/cli/cli.h \
	src/cli/doctor/doctor.c \
	src/cli/explain.c \
	src/cli/main.c \
	src/cli/profiles.c \
	src/cli/quote.c src/cli/quote.h \
	src/cli/run.c \
	src/cli/process.c src/cli/process.h
idr_torch_LDADD = libidrcli.a libidr.a

# Folders are compiled in, so a new configure must rebuild these.
$(libidr_a_OBJECTS) $(libidrcli_a_OBJECTS) $(idr_torch_OBJECTS) $(spank_idr_torch_so_OBJECTS): Makefile

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = src/cli/completion/idr-torch

dist_profile_DATA = \
	src/profiles/apptainer.profile \
	src/profiles/bound-gpu.profile \
	src/profiles/debug.profile \
	src/profiles/idr_torch.profile \
	src/profiles/jax.profile

# Data, not PYTHON: it serves whichever Python the user brings.
moduledir = $(moduleroot)/idr_torch
dist_module_DATA = \
	src/python/idr_torch/__init__.py \
	src/python/idr_torch/_launchers.py \
	src/python/idr_torch/api.py \
	src/python/idr_torch/profiler.py \
	src/python/idr_torch/py.typed
