/* Asks its parent to trace it, as a check for a debugger does, and then does
 * what its argument names. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void handle(int sig) { handled = sig; }

static void *trace_and_end(void *unused) {
  if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) _exit(3);
  return unused;
}

int main(int argc, char **argv) {
  if (argc != 2 || ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) return 3;
  prctl(PR_SET_DUMPABLE, 0); /* no core file */
  if (strcmp(argv[1], "exec") == 0) {
    execlp("echo", "echo", "went on", NULL);
  } else if (strcmp(argv[1], "handle") == 0) {
    signal(SIGUSR1, handle);
    kill(getpid(), SIGUSR1);
    if (handled) puts("went on");
  } else if (strcmp(argv[1], "trap") == 0) {
    raise(SIGTRAP);
  } else if (strcmp(argv[1], "threads") == 0) {
    while (clock() < CLOCKS_PER_SEC / 10) continue;
    for (int i = 0; i < 20; i++) {
      pthread_t thread;
      pthread_create(&thread, NULL, trace_and_end, NULL);
      pthread_join(thread, NULL);
    }
  } else if (strcmp(argv[1], "sleep") == 0) {
    fclose(fopen("traced", "w"));
    sleep(40);
  }
  return 0;
}
