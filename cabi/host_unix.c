//go:build unix

/* What the library needs of a Unix host, and how it leaves the host as it was. */
#define _GNU_SOURCE
#include "host_unix.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static pid_t loader;
static struct rlimit open_files;
static struct sigaction broken_pipe;

static void remember_host(void) {
  loader = getpid();
  getrlimit(RLIMIT_NOFILE, &open_files);
  sigaction(SIGPIPE, NULL, &broken_pipe);
}

/* On Linux this runs before the Go runtime's own constructor, which changes the
 * last two. Mach-O has no priorities across files, so there it runs just after,
 * and Go's start-up, on its own thread, may ask first. */
__attribute__((constructor(101))) static void remember_host_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, remember_host);
}

struct rlimit pinfold_glue_open_files(void) {
  remember_host_once();
  return open_files;
}

void pinfold_glue_restore_sigpipe(void) {
  remember_host_once();
  sigaction(SIGPIPE, &broken_pipe, NULL);
}

/* Unlike a fork handler, this also sees a child that a raw clone made. */
int pinfold_glue_forked(void) { return getpid() != loader; }

char *pinfold_glue_library_path(void) {
  Dl_info library;
  return dladdr(&loader, &library) ? realpath(library.dli_fname, NULL) : NULL;
}

void pinfold_glue_poke_socket(void *socket) {
  /* A full socket has wake-ups enough, and a closed one has nobody to wake. */
  (void)send((int)(intptr_t)socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}
