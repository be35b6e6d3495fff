/* Reports what the library has done to a plain C host. */
#define _POSIX_C_SOURCE 200809L
#include <pinfold.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
  /* The command never reads its input, so feeding it meets a broken pipe. */
  static const char request[] =
      "{\"id\":1,\"op\":\"run\",\"spec\":{\"command\":\"exec <&-; sleep .1; ulimit -Sn\",\"input\":true}}";
  static uint8_t input[4 << 20];
  pinfold_session session;
  pinfold_inbox inbox;
  pinfold_reply reply;
  struct rlimit files;
  struct sigaction action;
  int status;

  if (pinfold_abi_version() != PINFOLD_ABI_VERSION || pinfold_session_open(&session) || pinfold_inbox_open(session, &inbox) ||
      pinfold_call(inbox, request, strlen(request), input, sizeof input, -1, &reply))
    return 1;
  getrlimit(RLIMIT_NOFILE, &files);
  printf("open files %d, and the command's %s", (int)files.rlim_cur, (char *)reply.body);
  sigaction(SIGPIPE, NULL, &action);
  printf("SIGPIPE %s, and survived\n", action.sa_handler == SIG_DFL ? "default" : "changed");
  pinfold_free(&reply);
  pinfold_session_close(session);
  printf("children %s\n", waitpid(-1, NULL, WNOHANG) < 0 ? "none" : "left");

  if (fork() == 0) {
    alarm(10);
    _exit(pinfold_session_open(&session) == PINFOLD_FORKED ? 0 : 1);
  }
  wait(&status);
  printf("forked child %s\n", status == 0 ? "refused" : "entered the library");
  return 0;
}
