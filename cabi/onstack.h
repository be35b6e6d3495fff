/* Makes a host's signal handler safe beside Go. The Node addon shares this,
 * since it must come before the Go runtime's own start. */
#ifndef PINFOLD_ONSTACK_H
#define PINFOLD_ONSTACK_H

#include <dlfcn.h>
#include <signal.h>
#include <stddef.h>

/* Node ends itself on SIGINT and SIGTERM with a handler that raises the signal
 * again, and so relies on SA_RESETHAND. Those of `process.on` have SA_RESTART. */
static int pinfold_is_nodes_last_handler(int number, const struct sigaction *action) {
  if ((number != SIGINT && number != SIGTERM) || action->sa_flags & SA_RESTART) return 0;
  return dlsym(RTLD_DEFAULT, "napi_create_function") != NULL;
}

/* A handler without SA_ONSTACK would run on a goroutine's small stack and
 * overrun it. Go leaves alone a handler that has the flag. */
static void pinfold_add_onstack(int number) {
  struct sigaction action, read_back;
  if (number == SIGKILL || number == SIGSTOP || sigaction(number, NULL, &action)) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || action.sa_flags & SA_ONSTACK) return;
  action.sa_flags |= SA_ONSTACK;
  if (!(action.sa_flags & SA_RESETHAND) && pinfold_is_nodes_last_handler(number, &action)) {
    /* macOS never reports SA_RESETHAND, so writing back what it reports would
     * lose it. A system that shows it now would have shown it before. */
    struct sigaction once = action;
    once.sa_flags |= SA_RESETHAND;
    sigaction(number, &once, NULL);
    if (!sigaction(number, NULL, &read_back) && !(read_back.sa_flags & SA_RESETHAND)) return;
  }
  sigaction(number, &action, NULL);
}

#endif
