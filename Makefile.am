ACLOCAL_AMFLAGS = -I m4
ARFLAGS = cr

idrdir = $(datadir)/idr-torch
profiledir = $(idrdir)/profiles
siteprofiledir = $(sysconfdir)/idr-torch/profiles
moduleroot = $(idrdir)/python

AM_CPPFLAGS = -I$(srcdir)/src/shared -D_GNU_SOURCE \
	-DSITE_PROFILE_DIR='"$(siteprofiledir)"' \
	-DOLD_SITE_PROFILE_DIR='"$(oldsiteprofiledir)"' \
	-DSHIPPED_PROFILE_DIR='"$(profiledir)"' \
	-DCOMMAND_PATH='"$(bindir)/idr-torch"' \
	-DPYTHON_DIR='"$(moduleroot)"' \
	-DPLUGIN_DIR='"$(plugindir)"'
AM_CFLAGS = -std=c11 -fPIC $(WARNING_CFLAGS) $(HARDENING_CFLAGS)
AM_LDFLAGS = $(HARDENING_LDFLAGS)

CLEANFILES =
EXTRA_DIST = LICENSE

include src/local.mk
include tests/local.mk
include docs/local.mk
include packaging/local.mk
