/* Preloaded, it gives Linux the sigaction of macOS, which never reports SA_RESETHAND. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>

int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
  static int (*real)(int, const struct sigaction *, struct sigaction *);
  if (!real) real = dlsym(RTLD_NEXT, "sigaction");
  int failed = real(number, action, old);
  if (!failed && old) old->sa_flags &= ~SA_RESETHAND;
  return failed;
}
