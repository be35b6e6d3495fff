//go:build cgo

#include <pthread.h>
#include <signal.h>

#include "_cgo_export.h"

static void *enter_go(void *work) {
  pinfold_go_thread((uintptr_t)work);
  return NULL;
}

/* The thread starts with every signal blocked, so that it takes none that the
 * host waits for. Go unblocks those that it needs. */
__attribute__((visibility("hidden"))) int pinfold_service_start_thread(uintptr_t work) {
  sigset_t all, before;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&thread, NULL, enter_go, (void *)work);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error == 0) pthread_detach(thread);
  return error;
}
