# Two programs, the plugin and the command, and what they share. Each sees the headers of its own
# folder and of src/shared, and links nothing else.
PLUGIN_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/src/spank
COMMAND_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/src/command
noinst_LIBRARIES = libshared.a libstartup.a libcommand.a

libshared_a_SOURCES = \
	src/shared/config/handoff.c src/shared/config/handoff.h \
	src/shared/config/layers.c src/shared/config/layers.h \
	src/shared/config/profile.c src/shared/config/profile.h \
	src/shared/config/profile_dirs.c src/shared/config/profile_dirs.h \
	src/shared/config/report_path.c src/shared/config/report_path.h \
	src/shared/config/settings.c src/shared/config/settings.h \
	src/shared/host/guess.c src/shared/host/guess.h \
	src/shared/host/host.c src/shared/host/host.h \
	src/shared/host/layout.c src/shared/host/layout.h \
	src/shared/host/local.c src/shared/host/local.h \
	src/shared/job/fold.c src/shared/job/fold.h \
	src/shared/job/hostlist.c src/shared/job/hostlist.h \
	src/shared/job/node_set.c src/shared/job/node_set.h \
	src/shared/job/slurm_env.c src/shared/job/slurm_env.h \
	src/shared/link/channel.c src/shared/link/channel.h \
	src/shared/link/connections.c src/shared/link/connections.h \
	src/shared/link/helper.c src/shared/link/helper.h \
	src/shared/link/hold.c src/shared/link/hold.h \
	src/shared/link/link.c src/shared/link/link.h \
	src/shared/link/shared.c src/shared/link/shared.h \
	src/shared/net/address.c src/shared/net/address.h \
	src/shared/net/interfaces.c src/shared/net/interfaces.h \
	src/shared/net/io.c src/shared/net/io.h \
	src/shared/net/nccl.c src/shared/net/nccl.h \
	src/shared/net/ports.c src/shared/net/ports.h \
	src/shared/net/resolve.c src/shared/net/resolve.h \
	src/shared/plan/builtin.c src/shared/plan/builtin.h \
	src/shared/plan/facts.c src/shared/plan/facts.h \
	src/shared/plan/gpu.c src/shared/plan/gpu.h \
	src/shared/plan/gpu_choice.c src/shared/plan/gpu_choice.h \
	src/shared/plan/marker.c src/shared/plan/marker.h \
	src/shared/plan/plan.c src/shared/plan/plan.h \
	src/shared/plan/rules.c src/shared/plan/rules.h \
	src/shared/plan/template.c src/shared/plan/template.h \
	src/shared/program/command.c src/shared/program/command.h \
	src/shared/program/program.c src/shared/program/program.h \
	src/shared/proto/attempt.c src/shared/proto/attempt.h \
	src/shared/proto/fields.c src/shared/proto/fields.h \
	src/shared/proto/frame.c src/shared/proto/frame.h \
	src/shared/proto/startup.c src/shared/proto/startup.h \
	src/shared/proto/task_exit.c src/shared/proto/task_exit.h \
	src/shared/proto/ticket.c src/shared/proto/ticket.h \
	src/shared/roster/checkin.c src/shared/roster/checkin.h \
	src/shared/roster/notice.c src/shared/roster/notice.h \
	src/shared/roster/roster.c src/shared/roster/roster.h \
	src/shared/roster/summary.c \
	src/shared/util/buf.c src/shared/util/buf.h \
	src/shared/util/clock.c src/shared/util/clock.h \
	src/shared/util/env.c src/shared/util/env.h \
	src/shared/util/error.c src/shared/util/error.h \
	src/shared/util/file.c src/shared/util/file.h \
	src/shared/util/futex.c src/shared/util/futex.h \
	src/shared/util/limits.h \
	src/shared/util/log.c src/shared/util/log.h \
	src/shared/util/normalize.c src/shared/util/normalize.h \
	src/shared/util/release.h \
	src/shared/util/spelling.c src/shared/util/spelling.h \
	src/shared/util/subnet.c src/shared/util/subnet.h \
	src/shared/util/tag.c src/shared/util/tag.h \
	src/shared/util/text.c src/shared/util/text.h \
	src/shared/util/thread.c src/shared/util/thread.h

# The part of the plugin that needs no Slurm, so that the unit tests can link it.
libstartup_a_CPPFLAGS = $(PLUGIN_CPPFLAGS)
libstartup_a_SOURCES = \
	src/spank/common/probe.c src/spank/common/probe.h \
	src/spank/common/check.c src/spank/common/check.h \
	src/spank/common/order.c src/spank/common/order.h \
	src/spank/common/srun_words.c src/spank/common/srun_words.h \
	src/spank/common/task_count.c src/spank/common/task_count.h \
	src/spank/common/script.c src/spank/common/script.h \
	src/spank/node/check.c src/spank/node/check.h \
	src/spank/node/join.c src/spank/node/join.h \
	src/spank/node/node.c src/spank/node/node.h \
	src/spank/node/reaper.c src/spank/node/reaper.h \
	src/spank/srun/answer.c \
	src/spank/srun/check.c \
	src/spank/srun/diagnosis.c \
	src/spank/srun/failed.c \
	src/spank/srun/gather.c \
	src/spank/srun/listener.c src/spank/srun/listener.h \
	src/spank/srun/networks.c src/spank/srun/networks.h \
	src/spank/srun/phase.h \
	src/spank/srun/session.c src/spank/srun/session.h

# Built as a program, so that no libtool and no .la file is needed. srun unloads its plugins while
# their code may still run, hence nodelete.
if WITH_SLURM
pluginexecdir = $(plugindir)
pluginexec_PROGRAMS = spank_idr_torch.so
endif
spank_idr_torch_so_SOURCES = \
	src/spank/allocator.c \
	src/spank/attempt.c \
	src/spank/controller.c \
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
spank_idr_torch_so_CPPFLAGS = $(PLUGIN_CPPFLAGS) $(SLURM_CPPFLAGS)
spank_idr_torch_so_LDFLAGS = $(AM_LDFLAGS) -shared -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/src/spank/exports.map
spank_idr_torch_so_LDADD = libstartup.a libshared.a
EXTRA_spank_idr_torch_so_DEPENDENCIES = src/spank/exports.map
EXTRA_DIST += src/spank/exports.map

libcommand_a_CPPFLAGS = $(COMMAND_CPPFLAGS)
libcommand_a_SOURCES = \
	src/command/base/json.c src/command/base/json.h \
	src/command/base/proc.c src/command/base/proc.h \
	src/command/base/process.c src/command/base/process.h \
	src/command/base/subprocess.c src/command/base/subprocess.h \
	src/command/base/tcp.c src/command/base/tcp.h \
	src/command/base/worker.c src/command/base/worker.h \
	src/command/health/gpu_use.c src/command/health/gpu_use.h \
	src/command/health/health.c src/command/health/health.h \
	src/command/health/infiniband.c src/command/health/infiniband.h \
	src/command/health/nvml.c src/command/health/nvml.h \
	src/command/health/nvml_library.c src/command/health/nvml_library.h \
	src/command/health/reading.c src/command/health/reading.h \
	src/command/record/account.c src/command/record/account.h \
	src/command/record/account_read.c \
	src/command/record/account_time.c \
	src/command/record/labels.c src/command/record/labels.h \
	src/command/record/notify.c src/command/record/notify.h \
	src/command/record/record.c src/command/record/record.h \
	src/command/record/report_file.c src/command/record/report_file.h \
	src/command/record/reports.c src/command/record/reports.h \
	src/command/record/state_folder.c src/command/record/state_folder.h \
	src/command/run/bad_nodes.c src/command/run/bad_nodes.h \
	src/command/run/attempts.c src/command/run/attempts.h \
	src/command/run/child.c src/command/run/child.h \
	src/command/run/closing.c src/command/run/closing.h \
	src/command/run/order.c src/command/run/order.h \
	src/command/run/checkpoint_files.c src/command/run/checkpoint_files.h \
	src/command/run/checkpoints.c src/command/run/checkpoints.h \
	src/command/run/resume.c src/command/run/resume.h \
	src/command/run/saving.c src/command/run/saving.h \
	 \
	src/command/run/controller.h \
	src/command/run/journal_line.c src/command/run/journal_line.h \
	src/command/run/journal_records.c \
	src/command/run/journal_runs.c \
	src/command/run/keeper.c src/command/run/keeper.h \
	src/command/run/loop.c src/command/run/loop.h \
	src/command/run/owner.c src/command/run/owner.h \
	src/command/run/questions.c src/command/run/questions.h \
	src/command/run/script.c src/command/run/script.h \
	src/command/run/situation.c \
	src/command/run/start.c src/command/run/start.h \
	src/command/run/step.c src/command/run/step.h \
	src/command/run/endings.c src/command/run/endings.h \
	src/command/run/explain.c src/command/run/explain.h \
	src/command/run/input.c src/command/run/input.h \
	src/command/run/job_output.c src/command/run/job_output.h \
	src/command/run/journal.c src/command/run/journal.h \
	src/command/run/journal_access.c src/command/run/journal_access.h \
	src/command/run/journal_file.c src/command/run/journal_file.h \
	src/command/run/on_node.c src/command/run/on_node.h \
	src/command/run/policy.c src/command/run/policy.h \
	src/command/run/run.h \
	src/command/slurm/commands.c src/command/slurm/commands.h \
	src/command/slurm/job.c src/command/slurm/job.h \
	src/command/slurm/parser.c src/command/slurm/parser.h \
	src/command/slurm/requeue.c src/command/slurm/requeue.h \
	src/command/slurm/run.c \
	src/command/slurm/side_step.c src/command/slurm/side_step.h \
	src/command/watch/attempt.c src/command/watch/attempt.h \
	src/command/watch/brief.c src/command/watch/brief.h \
	src/command/watch/frames.c src/command/watch/frames.h \
	src/command/watch/look/findings.c src/command/watch/look/findings.h \
	src/command/watch/look/growth.c src/command/watch/look/growth.h \
	src/command/watch/look/look.c src/command/watch/look/look.h \
	src/command/watch/look/reader.c src/command/watch/look/reader.h \
	src/command/watch/output/cause.c src/command/watch/output/cause.h \
	src/command/watch/output/episode.c src/command/watch/output/episode.h \
	src/command/watch/output/errors.c src/command/watch/output/errors.h \
	src/command/watch/output/lines.c src/command/watch/output/lines.h \
	src/command/watch/output/messages.c src/command/watch/output/messages.h \
	src/command/watch/output/quote.c src/command/watch/output/quote.h \
	src/command/watch/output/search.c \
	src/command/watch/output/step_number.c src/command/watch/output/step_number.h \
	src/command/watch/step/conclusion.c src/command/watch/step/conclusion.h \
	src/command/watch/step/links.c src/command/watch/step/links.h \
	src/command/watch/step/liveness.c src/command/watch/step/liveness.h \
	src/command/watch/step/looks.c src/command/watch/step/looks.h \
	src/command/watch/step/monitor.c src/command/watch/step/monitor.h \
	src/command/watch/step/stall.c src/command/watch/step/stall.h \
	src/command/watch/step/training.c src/command/watch/step/training.h \
	 \
	src/command/watch/task/board.c src/command/watch/task/board.h \
	src/command/watch/task/counters.c src/command/watch/task/counters.h \
	src/command/watch/task/delivery.c src/command/watch/task/delivery.h \
	src/command/watch/task/abort.c src/command/watch/task/abort.h \
	src/command/watch/task/idle.c src/command/watch/task/idle.h \
	src/command/watch/task/inspect.c src/command/watch/task/inspect.h \
	src/command/watch/task/looking.c src/command/watch/task/looking.h \
	src/command/watch/task/memory.c src/command/watch/task/memory.h \
	src/command/watch/task/node_health.c src/command/watch/task/node_health.h \
	src/command/watch/task/outbox.c src/command/watch/task/outbox.h \
	src/command/watch/task/progress.c src/command/watch/task/progress.h \
	src/command/watch/task/relay.c src/command/watch/task/relay.h \
	src/command/watch/task/reports.c src/command/watch/task/reports.h \
	src/command/watch/task/signals.c src/command/watch/task/signals.h \
	src/command/watch/task/stack.c src/command/watch/task/stack.h \
	src/command/watch/task/supervisor.c src/command/watch/task/supervisor.h \
	src/command/watch/task/survey.c src/command/watch/task/survey.h \
	src/command/watch/task/tail.c src/command/watch/task/tail.h \
	src/command/watch/task/takers.c src/command/watch/task/takers.h \
	src/command/watch/task/tree.c src/command/watch/task/tree.h \
	src/command/watch/task/usage.c src/command/watch/task/usage.h \
	src/command/watch/task/watcher.c src/command/watch/task/watcher.h \
	src/command/watch/task/workers.c src/command/watch/task/workers.h \
	src/command/watch/verdict/details.c src/command/watch/verdict/details.h \
	src/command/watch/verdict/evidence.c src/command/watch/verdict/evidence.h \
	src/command/watch/verdict/groups.c src/command/watch/verdict/groups.h \
	src/command/watch/verdict/report.c src/command/watch/verdict/report.h \
	src/command/watch/verdict/rules.c src/command/watch/verdict/rules.h \
	src/command/watch/verdict/states.c src/command/watch/verdict/states.h \
	src/command/watch/verdict/stops.c src/command/watch/verdict/stops.h \
	src/command/watch/verdict/verdict.c src/command/watch/verdict/verdict.h \
	src/command/watch/verdict/words.c src/command/watch/verdict/words.h

bin_PROGRAMS = idr-torch
idr_torch_CPPFLAGS = $(COMMAND_CPPFLAGS)
idr_torch_SOURCES = \
	src/command/cli/cli.h \
	src/command/cli/doctor/check_plugin.c \
	src/command/cli/doctor/check_plugstack.c \
	src/command/cli/doctor/check_site.c \
	src/command/cli/doctor/checks.h \
	src/command/cli/doctor/costs.c src/command/cli/doctor/costs.h \
	src/command/cli/doctor/doctor.c \
	src/command/cli/doctor/findings.c src/command/cli/doctor/findings.h \
	src/command/cli/doctor/plugstack.c src/command/cli/doctor/plugstack.h \
	src/command/cli/doctor/site.c src/command/cli/doctor/site.h \
	src/command/cli/doctor/slurm.c src/command/cli/doctor/slurm.h \
	src/command/cli/explain.c \
	src/command/cli/history/history.c \
	src/command/cli/history/nodes.c \
	src/command/cli/history/reader.c \
	src/command/cli/history/rows.c src/command/cli/history/rows.h \
	src/command/cli/history/runs.c \
	src/command/cli/history/users.c \
	src/command/cli/history/views.h \
	src/command/cli/inquiry.c src/command/cli/inquiry.h \
	src/command/cli/launch/ancestors.c src/command/cli/launch/ancestors.h \
	src/command/cli/launch/example.c \
	src/command/cli/launch/find.c src/command/cli/launch/find.h \
	src/command/cli/launch/kept.c \
	src/command/cli/launch/launch.c src/command/cli/launch/launch.h \
	src/command/cli/launch/launchers.h \
	src/command/cli/launch/local.c \
	src/command/cli/launch/mpi.c \
	src/command/cli/main.c \
	src/command/cli/order.c \
	src/command/cli/profiles.c \
	src/command/cli/quote.c src/command/cli/quote.h \
	src/command/cli/run.c \
	src/command/cli/step_budget.c src/command/cli/step_budget.h \
	src/command/cli/stacks/answers.c src/command/cli/stacks/answers.h \
	src/command/cli/stacks/on_node.c src/command/cli/stacks/on_node.h \
	src/command/cli/stacks/sampling.c src/command/cli/stacks/sampling.h \
	src/command/cli/stacks/slow.c src/command/cli/stacks/slow.h \
	src/command/cli/stacks/slow_report.c src/command/cli/stacks/slow_report.h \
	src/command/cli/stacks/snapshot.c src/command/cli/stacks/snapshot.h \
	src/command/cli/stacks/stacks.c \
	src/command/cli/status/job_state.c src/command/cli/status/job_state.h \
	src/command/cli/status/on_node.c src/command/cli/status/on_node.h \
	src/command/cli/status/status.c \
	src/command/cli/status/step_state.c src/command/cli/status/step_state.h
idr_torch_LDADD = libcommand.a libshared.a -lcjson

# Folders are compiled in, so a new configure must rebuild these.
$(libshared_a_OBJECTS) $(libstartup_a_OBJECTS) $(libcommand_a_OBJECTS) $(idr_torch_OBJECTS) \
	$(spank_idr_torch_so_OBJECTS): Makefile

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = src/command/cli/completion/idr-torch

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
