dist_doc_DATA = NEWS README.md plugstack.conf.example
pagesdir = $(docdir)/docs
dist_pages_DATA = \
	docs/admin.md \
	docs/architecture.md \
	docs/benchmark.md \
	docs/command.md \
	docs/guide.md \
	docs/long-runs.md \
	docs/network.md \
	docs/profiles.md \
	docs/python.md \
	docs/recipes.md \
	docs/reference.md \
	docs/rendezvous.svg \
	docs/watch.md

man_MANS = idr-torch.1 idr-torch-profile.5 spank_idr_torch.8
man_sources = docs/man/idr-torch.1.md docs/man/idr-torch-profile.5.md docs/man/spank_idr_torch.8.md
idr_DATA = idr-torch.conf
EXTRA_DIST += $(man_sources) docs/man/render.awk
CLEANFILES += $(man_MANS) $(idr_DATA)

# The sources name the default folders. A line takes one change, so no new path is changed again.
relocate = sed -e 's|/usr/local/lib/slurm|$(plugindir)|; t' \
	-e 's|/usr/local/share/doc/spank-idr-torch|$(docdir)|; t' \
	-e 's|/usr/local/share|$(datadir)|; t' \
	-e 's|/usr/local/etc/idr|$(sysconfdir)/idr|'

$(man_MANS): $(man_sources) docs/man/render.awk $(dist_pages_DATA) Makefile
	$(AM_V_GEN)$(AWK) -v top='$(srcdir)' -v page=$@ -v version=$(VERSION) \
		-f $(srcdir)/docs/man/render.awk $(srcdir)/docs/man/$@.md >$@.tmp && \
		$(relocate) $@.tmp | sed '/^\\&/s/-/\\-/g' >$@ && rm $@.tmp

idr-torch.conf: plugstack.conf.example Makefile
	$(AM_V_GEN)$(relocate) $(srcdir)/plugstack.conf.example >$@
