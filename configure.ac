AC_PREREQ([2.69])
AC_INIT([spank-idr-torch], [1.5.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_SRCDIR([src/spank/plugin.c])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

## Compiler

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
IDR_HARDENING
# Before glibc 2.34 these parts of it are files of their own.
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([dlopen], [dl])

## Folders

# Nobody looks in /usr/etc, but profiles that a site has stored there are still read.
AS_IF([test "$prefix" = /usr && test "$sysconfdir" = '${prefix}/etc'],
  [sysconfdir=/etc oldsiteprofiledir=/usr/etc/idr-torch/profiles])
AC_SUBST([oldsiteprofiledir])

## Slurm

IDR_SLURM

## JSON

# The command reads records and journals with it. The plugin must not link it, so LIBS stays as it is.
has_cjson=no
AC_CHECK_HEADER([cjson/cJSON.h], [AC_CHECK_LIB([cjson], [cJSON_ParseWithLength], [has_cjson=yes])])
AS_IF([test "$has_cjson" = no],
  [AC_MSG_ERROR([cJSON 1.7.13 or later is missing; install libcjson-dev (rpm: cjson-devel)])])

## Tests

AC_CHECK_PROGS([PKG_CONFIG], [pkg-config pkgconf], [false])
AS_IF([$PKG_CONFIG --exists check],
  [CHECK_CFLAGS=`$PKG_CONFIG --cflags check`
   CHECK_LIBS=`$PKG_CONFIG --libs check`
   unit_tests=yes],
  [unit_tests="no; install check (rpm: check-devel) and pkg-config"])
AC_SUBST([CHECK_CFLAGS])
AC_SUBST([CHECK_LIBS])
AM_CONDITIONAL([WITH_CHECK], [test "$unit_tests" = yes])

## Output

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

idr_plugindir=$plugindir
for idr_pass in 1 2 3; do eval "idr_plugindir=\"$idr_plugindir\""; done
AC_MSG_NOTICE([
  Slurm version:  ${slurm_version:-none; the plugin is not built}
  Slurm header:   ${slurm_header:-none}
  plugin folder:  $idr_plugindir
  unit tests:     $unit_tests])
