# IDR_TRY_FLAG(VARIABLE, FLAG)
# Appends FLAG to VARIABLE if a small program compiles and links with it, without a warning.
AC_DEFUN([IDR_TRY_FLAG], [
  AC_MSG_CHECKING([whether $CC takes $2])
  idr_saved_CFLAGS=$CFLAGS
  CFLAGS="$CFLAGS -Werror $2"
  AC_LINK_IFELSE([AC_LANG_SOURCE([[#include <string.h>
    int main(int argc, char **argv) { return (int)strlen(argv[argc - 1]); }]])],
    [AC_MSG_RESULT([yes]); $1="$$1 $2"],
    [AC_MSG_RESULT([no])])
  CFLAGS=$idr_saved_CFLAGS
])

# IDR_HARDENING
# Sets WARNING_CFLAGS, HARDENING_CFLAGS and HARDENING_LDFLAGS to what this toolchain supports.
AC_DEFUN([IDR_HARDENING], [
  for idr_flag in -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
      -Wmissing-prototypes -Wvla; do
    IDR_TRY_FLAG([WARNING_CFLAGS], [$idr_flag])
  done
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  AS_IF([test "x$enable_werror" = xyes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])

  for idr_flag in -fstack-protector-strong -fstack-clash-protection -fcf-protection; do
    IDR_TRY_FLAG([HARDENING_CFLAGS], [$idr_flag])
  done
  # A distribution that sets its own level keeps it.
  AS_CASE(["$CPPFLAGS $CFLAGS"], [*_FORTIFY_SOURCE*], [],
    [IDR_TRY_FLAG([HARDENING_CFLAGS], [-D_FORTIFY_SOURCE=2])])
  for idr_flag in -Wl,-z,relro -Wl,-z,now -Wl,-z,noexecstack; do
    IDR_TRY_FLAG([HARDENING_LDFLAGS], [$idr_flag])
  done
  AC_SUBST([WARNING_CFLAGS])
  AC_SUBST([HARDENING_CFLAGS])
  AC_SUBST([HARDENING_LDFLAGS])
])
