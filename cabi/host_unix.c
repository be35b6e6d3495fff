//go:build unix

/* What the library needs of a Unix host, and how it leaves the host as it was. */
#define _GNU_SOURCE
#include "host_unix.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "onstack.h"

static pid_t loader;
static struct rlimit open_files;
static struct sigaction broken_pipe;
static sigset_t loaders_mask;

/* The C half of internal/forks. Untouched pages of the table cost nothing. */
static pthread_rwlock_t forks = PTHREAD_RWLOCK_INITIALIZER;
static unsigned char is_marked[1 << 20];
static atomic_int marks_end;

void pinfold_glue_hold_forks(void) { pthread_rwlock_rdlock(&forks); }
void pinfold_glue_allow_forks(void) { pthread_rwlock_unlock(&forks); }

void pinfold_glue_mark(int fd, int open) {
  if (fd >= (int)sizeof is_marked) return;
  is_marked[fd] = (unsigned char)open;
  for (int end = marks_end; end <= fd && !atomic_compare_exchange_weak(&marks_end, &end, fd + 1);) {
  }
}

/* In a fork the lock stays taken, and there is no Go to keep out. */
static void before_fork(void) {
  if (!pinfold_glue_forked()) pthread_rwlock_wrlock(&forks);
}

static void after_fork_in_parent(void) {
  if (!pinfold_glue_forked()) pthread_rwlock_unlock(&forks);
}

/* Race: none. Under the lock, the marks and the open descriptors agree. */
static void after_fork_in_child(void) {
  for (int fd = 0; fd < marks_end; fd++) {
    if (is_marked[fd]) close(fd);
  }
  marks_end = 0;
}

static void remember_host(void) {
  loader = getpid();
  getrlimit(RLIMIT_NOFILE, &open_files);
  sigaction(SIGPIPE, NULL, &broken_pipe);
}

static void remember_host_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, remember_host);
}

/* On Linux the Go runtime's constructor runs between these two. It changes the
 * limit and SIGPIPE, and all its threads get the mask that it finds: full, so
 * that the host's signals go to the host's threads. Mach-O has no priorities
 * across files, so there Go's comes first, and its start-up may ask before these. */
__attribute__((constructor(101))) static void before_go(void) {
  sigset_t all;
  remember_host_once();
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &loaders_mask);
}

__attribute__((constructor)) static void after_go(void) {
  pthread_sigmask(SIG_SETMASK, &loaders_mask, NULL);
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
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

static __thread int known_to_go;

/* Go looks at the handlers that it finds at load, and this at the later ones, such as libuv's. */
void pinfold_glue_before_call(void) {
  enum { last_standard_signal = 31 };
  for (int number = 1; number <= last_standard_signal; number++) pinfold_add_onstack(number);
  if (!known_to_go) {
    /* A thread's first call unblocks SIGCHLD on it, for good. */
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    pinfold_go_ready();
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    known_to_go = 1;
  }
}

#ifdef __linux__
/* No call starts inside another, so one is enough for a thread. */
static __thread sigset_t callers_mask;

/* Looking at every handler takes as long as a small request does, so a call that
 * never waits holds most signals back instead. Race: one that comes meanwhile goes
 * to another of the host's threads, or stays pending until the mask is put back. */
void pinfold_glue_before_brief_call(void) {
  /* Go's own threads take these, or a fault would end the process if they were blocked. */
  static const int unblockable[] = {SIGCHLD, SIGPROF, SIGURG, SIGSTKFLT, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  sigset_t held;
  if (!known_to_go) pinfold_glue_before_call();
  sigfillset(&held);
  for (size_t n = 0; n < sizeof unblockable / sizeof *unblockable; n++) {
    pinfold_add_onstack(unblockable[n]);
    sigdelset(&held, unblockable[n]);
  }
  pthread_sigmask(SIG_BLOCK, &held, &callers_mask);
}

void pinfold_glue_after_brief_call(void) { pthread_sigmask(SIG_SETMASK, &callers_mask, NULL); }
#else
/* Here Go's threads take any signal. */
void pinfold_glue_before_brief_call(void) { pinfold_glue_before_call(); }
void pinfold_glue_after_brief_call(void) {}
#endif

void pinfold_glue_shield_thread(void) {
  sigset_t hosts;
  sigemptyset(&hosts);
  sigaddset(&hosts, SIGCHLD);
  sigaddset(&hosts, SIGPROF);
  pthread_sigmask(SIG_BLOCK, &hosts, NULL);
}

char *pinfold_glue_library_path(void) {
  Dl_info library;
  return dladdr(&loader, &library) ? realpath(library.dli_fname, NULL) : NULL;
}

void pinfold_glue_poke_socket(void *socket) {
  /* A full socket has wake-ups enough, and a closed one has nobody to wake. */
  (void)send((int)(intptr_t)socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}
