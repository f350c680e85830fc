# Built on request, for the test cluster.
EXTRA_PROGRAMS = saboteur.so
CLEANFILES += $(EXTRA_PROGRAMS)

saboteur_so_SOURCES = tests/cluster/saboteur.c
saboteur_so_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
saboteur_so_LDFLAGS = -shared

test-tools: saboteur.so
.PHONY: test-tools
