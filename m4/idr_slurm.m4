# IDR_SLURM
# Finds Slurm's headers, since Debian ships no slurm.pc. Sets SLURM_CPPFLAGS, SLURM_RELEASE (YY.MM),
# SLURM_NEXT_RELEASE, SLURM_PREFIX, slurm_version, slurm_header, plugindir and the conditional WITH_SLURM.
AC_DEFUN([IDR_SLURM], [
  AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX],
      [where Slurm is installed; --without-slurm builds only the idr-torch command])],
    [], [with_slurm=yes])
  AC_ARG_WITH([plugindir],
    [AS_HELP_STRING([--with-plugindir=DIR], [where the plugin goes @<:@LIBDIR/slurm@:>@])],
    [plugindir=$withval], [plugindir='${libdir}/slurm'])
  AS_CASE([$plugindir], [/*|'${'*], [],
    [AC_MSG_ERROR([--with-plugindir=$plugindir is not an absolute path; give one])])

  AS_CASE([$with_slurm], [yes|no], [], [
    AS_IF([test -f "$with_slurm/include/slurm/spank.h"], [],
      [AC_MSG_ERROR([--with-slurm=$with_slurm has no include/slurm/spank.h; give Slurm's prefix, or install libslurm-dev, slurm-smd-dev or slurm-devel])])
    # Naming the system's folder again would break the order of the compiler's own headers.
    AS_IF([test "$with_slurm/include" -ef /usr/include], [],
      [SLURM_CPPFLAGS="-isystem $with_slurm/include"])])
  AS_IF([test "x$with_slurm" != xno], [_IDR_SLURM_VERSION])

  AM_CONDITIONAL([WITH_SLURM], [test "x$with_slurm" != xno])
  AC_SUBST([plugindir])
  AC_SUBST([SLURM_CPPFLAGS])
  AC_SUBST([SLURM_PREFIX])
  AC_SUBST([SLURM_RELEASE])
  AC_SUBST([SLURM_NEXT_RELEASE])
])

AC_DEFUN([_IDR_SLURM_VERSION], [
  idr_saved_CPPFLAGS=$CPPFLAGS
  CPPFLAGS="$CPPFLAGS $SLURM_CPPFLAGS"
  AC_CHECK_HEADER([slurm/spank.h], [],
    [AC_MSG_ERROR([slurm/spank.h is missing; install libslurm-dev (Debian, Ubuntu), slurm-smd-dev (SchedMD's debs) or slurm-devel (rpm), or give --with-slurm=PREFIX])])
  AC_COMPUTE_INT([idr_number], [SLURM_VERSION_NUMBER], [#include <slurm/spank.h>],
    [AC_MSG_ERROR([slurm/spank.h gives no version; use Slurm 22.05 or later])])
  slurm_header=`echo '#include <slurm/spank.h>' | $CC $CPPFLAGS -E - |
    sed -n 's/^# 1 "\(.*slurm\/spank\.h\)".*/\1/p' | sed 1q`
  CPPFLAGS=$idr_saved_CPPFLAGS
  SLURM_PREFIX=`cd "${slurm_header%/include/slurm/spank.h}" && pwd`

  idr_year=$((idr_number >> 16))
  idr_month=$((idr_number >> 8 & 255))
  SLURM_RELEASE=`printf '%02d.%02d' $idr_year $idr_month`
  SLURM_NEXT_RELEASE=`printf '%02d.%02d' $idr_year $((idr_month + 1))`
  slurm_version=$SLURM_RELEASE.$((idr_number & 255))
])
