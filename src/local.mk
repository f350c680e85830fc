noinst_LIBRARIES = libidr.a
libidr_a_SOURCES = \
	src/util/buf.c src/util/buf.h \
	src/util/clock.c src/util/clock.h \
	src/util/env.c src/util/env.h \
	src/util/error.c src/util/error.h \
	src/util/file.c src/util/file.h \
	src/util/futex.c src/util/futex.h \
	src/util/json.c src/util/json.h \
	src/util/limits.h \
	src/util/log.c src/util/log.h \
	src/util/normalize.c src/util/normalize.h \
	src/util/process.c src/util/process.h \
	src/util/release.h \
	src/util/spelling.c src/util/spelling.h \
	src/util/subnet.c src/util/subnet.h \
	src/util/tag.c src/util/tag.h \
	src/util/text.c src/util/text.h \
	src/util/thread.c src/util/thread.h \
	src/plan/builtin.c src/plan/builtin.h \
	src/plan/facts.c src/plan/facts.h \
	src/plan/gpu.c src/plan/gpu.h \
	src/plan/gpu_choice.c src/plan/gpu_choice.h \
	src/plan/marker.c src/plan/marker.h \
	src/plan/plan.c src/plan/plan.h \
	src/plan/rules.c src/plan/rules.h \
	src/plan/template.c src/plan/template.h \
	src/config/handoff.c src/config/handoff.h \
	src/config/layers.c src/config/layers.h \
	src/config/profile.c src/config/profile.h \
	src/config/profile_dirs.c src/config/profile_dirs.h \
	src/config/settings.c src/config/settings.h \
	src/net/address.c src/net/address.h \
	src/net/interfaces.c src/net/interfaces.h \
	src/net/io.c src/net/io.h \
	src/net/nccl.c src/net/nccl.h \
	src/net/ports.c src/net/ports.h \
	src/net/probe.c src/net/probe.h \
	src/net/resolve.c src/net/resolve.h \
	src/job/fold.c src/job/fold.h \
	src/job/hostlist.c src/job/hostlist.h \
	src/job/node_set.c src/job/node_set.h \
	src/job/slurm_env.c src/job/slurm_env.h \
	src/job/srun_words.c src/job/srun_words.h \
	src/job/task_count.c src/job/task_count.h \
	src/program/command.c src/program/command.h \
	src/program/program.c src/program/program.h \
	src/program/script.c src/program/script.h \
	src/roster/checkin.c src/roster/checkin.h \
	src/roster/notice.c src/roster/notice.h \
	src/roster/roster.c src/roster/roster.h \
	src/roster/summary.c \
	src/host/guess.c src/host/guess.h \
	src/host/host.c src/host/host.h \
	src/host/layout.c src/host/layout.h \
	src/host/local.c src/host/local.h \
	src/health/health.c src/health/health.h \
	src/health/infiniband.c src/health/infiniband.h \
	src/health/nvml.c src/health/nvml.h \
	src/health/reading.c src/health/reading.h \
	src/proto/attempt.c src/proto/attempt.h \
	src/proto/check.c src/proto/check.h \
	src/proto/fields.c src/proto/fields.h \
	src/proto/frame.c src/proto/frame.h \
	src/proto/order.c src/proto/order.h \
	src/proto/startup.c src/proto/startup.h \
	src/proto/ticket.c src/proto/ticket.h \
	src/proto/watch.c src/proto/watch.h \
	src/srun/answer.c \
	src/srun/check.c \
	src/srun/connections.c src/srun/connections.h \
	src/srun/diagnosis.c \
	src/srun/failed.c \
	src/srun/gather.c \
	src/srun/listener.c src/srun/listener.h \
	src/srun/networks.c src/srun/networks.h \
	src/srun/phase.h \
	src/srun/session.c src/srun/session.h \
	src/node/check.c src/node/check.h \
	src/node/join.c src/node/join.h \
	src/node/link.c src/node/link.h \
	src/node/node.c src/node/node.h \
	src/node/shared.c src/node/shared.h \
	src/watch/output/cause.c src/watch/output/cause.h \
	src/watch/output/episode.c src/watch/output/episode.h \
	src/watch/output/errors.c src/watch/output/errors.h \
	src/watch/output/lines.c src/watch/output/lines.h \
	src/watch/output/messages.c src/watch/output/messages.h \
	src/watch/output/search.c \
	src/watch/step/conclusion.c src/watch/step/conclusion.h \
	src/watch/step/liveness.c src/watch/step/liveness.h \
	src/watch/step/monitor.c src/watch/step/monitor.h \
	src/watch/step/stall.c src/watch/step/stall.h \
	src/watch/step/watch_phase.c src/watch/step/watch_phase.h \
	src/watch/task/board.c src/watch/task/board.h \
	src/watch/task/inspect.c src/watch/task/inspect.h \
	src/watch/task/memory.c src/watch/task/memory.h \
	src/watch/task/node_health.c src/watch/task/node_health.h \
	src/watch/task/outbox.c src/watch/task/outbox.h \
	src/watch/task/progress.c src/watch/task/progress.h \
	src/watch/task/relay.c src/watch/task/relay.h \
	src/watch/task/reports.c src/watch/task/reports.h \
	src/watch/task/signals.c src/watch/task/signals.h \
	src/watch/task/stack.c src/watch/task/stack.h \
	src/watch/task/supervisor.c src/watch/task/supervisor.h \
	src/watch/task/survey.c src/watch/task/survey.h \
	src/watch/task/tail.c src/watch/task/tail.h \
	src/watch/task/tree.c src/watch/task/tree.h \
	src/watch/task/usage.c src/watch/task/usage.h \
	src/watch/task/watcher.c src/watch/task/watcher.h \
	src/watch/task/workers.c src/watch/task/workers.h \
	src/watch/verdict/details.c src/watch/verdict/details.h \
	src/watch/verdict/evidence.c src/watch/verdict/evidence.h \
	src/watch/verdict/groups.c src/watch/verdict/groups.h \
	src/watch/verdict/report.c src/watch/verdict/report.h \
	src/watch/verdict/rules.c src/watch/verdict/rules.h \
	src/watch/verdict/states.c src/watch/verdict/states.h \
	src/watch/verdict/stops.c src/watch/verdict/stops.h \
	src/watch/verdict/verdict.c src/watch/verdict/verdict.h \
	src/watch/verdict/words.c src/watch/verdict/words.h \
	src/run/account.c src/run/account.h \
	src/run/bad_nodes.c src/run/bad_nodes.h \
	src/run/channel.c src/run/channel.h \
	src/run/child.c \
	src/run/explain.c src/run/explain.h \
	src/run/hold.c src/run/hold.h \
	src/run/input.c src/run/input.h \
	src/run/job.c src/run/job.h \
	src/run/job_output.c src/run/job_output.h \
	src/run/on_node.c src/run/on_node.h \
	src/run/parent.c src/run/parent.h \
	src/run/policy.c src/run/policy.h \
	src/run/questions.c \
	src/run/record.c src/run/record.h \
	src/run/report_file.c src/run/report_file.h \
	src/run/requeue.c \
	src/run/run.c src/run/run.h \
	src/run/slurm.c src/run/slurm.h \
	src/run/state_file.c src/run/state_file.h

# Built as a program, so that no libtool and no .la file is needed. srun unloads its plugins while
# their code may still run, hence nodelete.
if WITH_SLURM
pluginexecdir = $(plugindir)
pluginexec_PROGRAMS = spank_idr_torch.so
endif
spank_idr_torch_so_SOURCES = \
	src/spank/allocator.c \
	src/spank/attempt.c \
	src/spank/copies.c \
	src/spank/help.c \
	src/spank/hooks.h \
	src/spank/internals.c \
	src/spank/option.c \
	src/spank/plugin.c \
	src/spank/request.c \
	src/spank/srun.c \
	src/spank/stepd.c \
	src/spank/task.c \
	src/spank/watch.c
spank_idr_torch_so_CPPFLAGS = $(AM_CPPFLAGS) $(SLURM_CPPFLAGS)
spank_idr_torch_so_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/spank/exports.map
spank_idr_torch_so_LDADD = libidr.a
EXTRA_spank_idr_torch_so_DEPENDENCIES = src/spank/exports.map
EXTRA_DIST += src/spank/exports.map

bin_PROGRAMS = idr-torch
idr_torch_SOURCES = \
	src/cli/cli.h \
	src/cli/doctor/check_plugin.c \
	src/cli/doctor/check_plugstack.c \
	src/cli/doctor/check_site.c \
	src/cli/doctor/checks.h \
	src/cli/doctor/doctor.c \
	src/cli/doctor/findings.c src/cli/doctor/findings.h \
	src/cli/doctor/plugstack.c src/cli/doctor/plugstack.h \
	src/cli/doctor/site.c src/cli/doctor/site.h \
	src/cli/doctor/slurm.c src/cli/doctor/slurm.h \
	src/cli/explain.c \
	src/cli/launch/ancestors.c src/cli/launch/ancestors.h \
	src/cli/launch/example.c \
	src/cli/launch/find.c src/cli/launch/find.h \
	src/cli/launch/kept.c \
	src/cli/launch/launch.c src/cli/launch/launch.h \
	src/cli/launch/launchers.h \
	src/cli/launch/local.c \
	src/cli/launch/mpi.c \
	src/cli/main.c \
	src/cli/profiles.c \
	src/cli/quote.c src/cli/quote.h \
	src/cli/run.c \
	src/cli/stacks/answers.c src/cli/stacks/answers.h \
	src/cli/stacks/ask.c src/cli/stacks/ask.h \
	src/cli/stacks/on_node.c src/cli/stacks/on_node.h \
	src/cli/stacks/sampling.c src/cli/stacks/sampling.h \
	src/cli/stacks/slow.c src/cli/stacks/slow.h \
	src/cli/stacks/slow_report.c src/cli/stacks/slow_report.h \
	src/cli/stacks/snapshot.c src/cli/stacks/snapshot.h \
	src/cli/stacks/stacks.c
idr_torch_LDADD = libidr.a
if WITH_HISTORY
idr_torch_SOURCES += \
	src/cli/history/history.c \
	src/cli/history/nodes.c \
	src/cli/history/reader.c \
	src/cli/history/rows.c src/cli/history/rows.h \
	src/cli/history/runs.c \
	src/cli/history/views.h
idr_torch_LDADD += -lcjson
else
idr_torch_SOURCES += src/cli/history/absent.c
endif

# Folders are compiled in, so a new configure must rebuild these.
$(libidr_a_OBJECTS) $(idr_torch_OBJECTS) $(spank_idr_torch_so_OBJECTS): Makefile

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = src/cli/completion/idr-torch

dist_profile_DATA = \
	src/profiles/apptainer.profile \
	src/profiles/bound-gpu.profile \
	src/profiles/debug.profile \
	src/profiles/elastic.profile \
	src/profiles/idr_torch.profile \
	src/profiles/jax.profile \
	src/profiles/threads.profile

# Data, not PYTHON: it serves whichever Python the user brings.
moduledir = $(moduleroot)/idr_torch
dist_module_DATA = \
	src/python/idr_torch/__init__.py \
	src/python/idr_torch/config.py \
	src/python/idr_torch/interface.py \
	src/python/idr_torch/notebook.py \
	src/python/idr_torch/profiler.py \
	src/python/idr_torch/py.typed \
	src/python/idr_torch/utils.py
launchersdir = $(moduledir)/api
dist_launchers_DATA = \
	src/python/idr_torch/api/__init__.py \
	src/python/idr_torch/api/base.py \
	src/python/idr_torch/api/default.py \
	src/python/idr_torch/api/environment.py \
	src/python/idr_torch/api/slurm.py \
	src/python/idr_torch/api/torchelastic.py
modifiersdir = $(launchersdir)/modifiers
dist_modifiers_DATA = \
	src/python/idr_torch/api/modifiers/__init__.py \
	src/python/idr_torch/api/modifiers/auto_master_addr_port.py \
	src/python/idr_torch/api/modifiers/decorate_methods.py \
	src/python/idr_torch/api/modifiers/undistributed_warning.py
EXTRA_DIST += pyproject.toml
