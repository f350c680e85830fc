noinst_LIBRARIES = libidr.a
libidr_a_SOURCES = \
	src/core/buf.c src/core/buf.h \
	src/core/checkin.c src/core/checkin.h \
	src/core/env.c src/core/env.h \
	src/core/error.c src/core/error.h \
	src/core/facts.c src/core/facts.h \
	src/core/gpu.c src/core/gpu.h \
	src/core/guess.c src/core/guess.h \
	src/core/hostlist.c src/core/hostlist.h \
	src/core/library.c src/core/library.h \
	src/core/limits.h \
	src/core/marker.c src/core/marker.h \
	src/core/plan.c src/core/plan.h \
	src/core/profile.c src/core/profile.h \
	src/core/roster.c src/core/roster.h \
	src/core/rules.c src/core/rules.h \
	src/core/settings.c src/core/settings.h \
	src/core/template.c src/core/template.h \
	src/core/text.c src/core/text.h \
	src/net/address.c src/net/address.h \
	src/net/alone.c src/net/alone.h \
	src/net/board.c src/net/board.h \
	src/net/client.c src/net/client.h \
	src/net/host.c src/net/host.h \
	src/net/hub.c src/net/hub.h \
	src/net/io.c src/net/io.h \
	src/net/listener.c src/net/listener.h \
	src/net/node.c src/net/node.h \
	src/net/order.c src/net/order.h \
	src/net/ports.c src/net/ports.h \
	src/net/say.c src/net/say.h \
	src/net/server.c src/net/server.h \
	src/net/wire.c src/net/wire.h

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
	src/cli/release.c src/cli/release.h \
	src/cli/siteconf.c src/cli/siteconf.h

bin_PROGRAMS = idr-torch
idr_torch_SOURCES = \
	src/cli/batch.c src/cli/batch.h \
	src/cli/cli.h \
	src/cli/doctor.c \
	src/cli/explain.c \
	src/cli/main.c \
	src/cli/profiles.c \
	src/cli/quote.c src/cli/quote.h \
	src/cli/run.c \
	src/cli/situation.c src/cli/situation.h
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
