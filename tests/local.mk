# "make check" needs neither root nor a cluster; tests/run does the rest.
TESTS = tests/command/run job-tests
check_PROGRAMS = job-tests
AM_TESTS_ENVIRONMENT = export IDR_TORCH_BUILD='$(abs_builddir)';
BOTH_CPPFLAGS = $(PLUGIN_CPPFLAGS) -I$(srcdir)/src/command
BOTH_LDADD = libcommand.a libstartup.a libshared.a -lcjson
if WITH_CHECK
check_PROGRAMS += unit-tests stand-in/libnvidia-ml.so.1
TESTS += unit-tests
else
check-local:
	@echo "SKIP: the unit tests need check (rpm: check-devel) and pkg-config"
	@test "$$CI" != true
endif
unit_tests_SOURCES = \
	tests/unit/cause.c \
	tests/unit/checkpoints.c \
	tests/unit/findings.c \
	tests/unit/folder.c tests/unit/folder.h \
	tests/unit/gpus.c \
	tests/unit/health.c \
	tests/unit/hostlist.c \
	tests/unit/main.c \
	tests/unit/monitor.c \
	tests/unit/network.c \
	tests/unit/node.c \
	tests/unit/plan.c \
	tests/unit/policy.c \
	tests/unit/ports.c \
	tests/unit/profile.c \
	tests/unit/program.c \
	tests/unit/progress.c \
	tests/unit/protocol.c \
	tests/unit/roster.c \
	tests/unit/run.c \
	tests/unit/session.c \
	tests/unit/settings.c \
	tests/unit/slurm.c \
	tests/unit/stacks.c \
	tests/unit/step.c tests/unit/step.h \
	tests/unit/steps.c \
	tests/unit/unit.h \
	tests/unit/verdict.c \
	src/command/cli/stacks/sampling.c src/command/cli/stacks/slow.c
unit_tests_CPPFLAGS = $(BOTH_CPPFLAGS) -DUNIT_DIR='"$(abs_srcdir)/tests/unit"' \
	-DSTAND_IN_DIR='"$(abs_builddir)/stand-in"'
# Check's own macros trip the stricter warnings.
unit_tests_CFLAGS = -std=c11 -Wall $(CHECK_CFLAGS)
unit_tests_LDADD = $(BOTH_LDADD) $(CHECK_LIBS)

job_tests_SOURCES = tests/jobs/home.c tests/jobs/host.c tests/jobs/main.c tests/jobs/saves.c \
	tests/jobs/slurm.c tests/jobs/steps.c tests/jobs/world.h
job_tests_CPPFLAGS = $(COMMAND_CPPFLAGS)
job_tests_LDFLAGS = -Wl,--wrap=keeper_tell,--wrap=subprocess_call,--wrap=checkpoint_files_look
job_tests_LDADD = libcommand.a libshared.a -lcjson

# Built on request, for the test cluster and the benchmark.
EXTRA_PROGRAMS = saboteur.so pyxis.so bench-rendezvous stand-in/libnvidia-ml.so.1
CLEANFILES += $(EXTRA_PROGRAMS)

saboteur_so_SOURCES = tests/cluster/saboteur.c
saboteur_so_CPPFLAGS = $(PLUGIN_CPPFLAGS) $(SLURM_CPPFLAGS)
saboteur_so_LDFLAGS = -shared

pyxis_so_SOURCES = tests/cluster/pyxis.c
pyxis_so_CPPFLAGS = $(saboteur_so_CPPFLAGS)
pyxis_so_LDFLAGS = -shared

stand_in_libnvidia_ml_so_1_SOURCES = tests/cluster/nvml.c
stand_in_libnvidia_ml_so_1_CPPFLAGS = $(COMMAND_CPPFLAGS)
stand_in_libnvidia_ml_so_1_LDFLAGS = -shared

bench_rendezvous_SOURCES = tests/bench/rendezvous.c
bench_rendezvous_CPPFLAGS = $(BOTH_CPPFLAGS)
bench_rendezvous_LDADD = $(BOTH_LDADD)

EXTRA_DIST += tests/bench tests/cases tests/cluster tests/command tests/frameworks tests/fuzz tests/kernel tests/project \
	tests/assertions.bash \
	tests/unit/slurm.conf tests/chroot tests/common.bash tests/demo tests/lint tests/run tests/setup \
	tests/stage tests/suite

# Whole folders are listed above, so drop what an in-tree build left in them.
dist-tests:
	chmod -R u+w $(distdir)/tests
	find $(distdir)/tests \( -name '*.o' -o -name .deps -o -name .dirstamp -o -name __pycache__ \
		-o -name '*.log' -o -name '*.trs' \) \
		-prune -exec rm -r {} +

test-tools: $(EXTRA_PROGRAMS)

bench:
	$(srcdir)/tests/bench/run

.PHONY: dist-tests test-tools bench
