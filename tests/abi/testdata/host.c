/* Reports what the library has done to a plain C host. */
#define _XOPEN_SOURCE 700
#include <pinfold.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void on_signal(int number) { (void)number; }

static int ask(pinfold_inbox inbox, const char *request, const char *wanted) {
  pinfold_reply reply;
  int found = !pinfold_call(inbox, request, strlen(request), NULL, 0, -1, &reply) && strstr(reply.json, wanted);
  pinfold_free(&reply);
  return found;
}

static void report_signals(pinfold_inbox inbox, const sigset_t *blocked) {
  struct sigaction action = {.sa_handler = on_signal};
  sigset_t now;
  int got = 0;
  sigaction(SIGUSR2, &action, NULL);
  ask(inbox, "{\"id\":2,\"op\":\"hello\"}", "ok");
  sigaction(SIGUSR2, NULL, &action);
  printf("a later handler is %s\n", action.sa_flags & SA_ONSTACK ? "safe" : "unsafe");
  /* A thread of the library's that took this would end the process. */
  kill(getpid(), SIGTERM);
  nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
  while (got != SIGTERM) sigwait(blocked, &got);
  sigprocmask(SIG_SETMASK, NULL, &now);
  printf("SIGTERM waited for, SIGCHLD %s\n", sigismember(&now, SIGCHLD) ? "blocked" : "unblocked");
}

static volatile sig_atomic_t ticks;

/* Far more stack than a goroutine has. */
static void on_tick(int number) {
  volatile char frame[24 << 10];
  for (size_t n = 0; n < sizeof frame; n += 8) frame[n] = (char)number;
  ticks++;
}

static void report_ticks_during_brief_calls(pinfold_inbox inbox) {
  static const char request[] = "{\"id\":9,\"op\":\"hello\"}";
  struct sigaction action = {.sa_handler = on_tick};
  pinfold_reply reply;
  int answered = 1;
  sigaction(SIGALRM, &action, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (time_t end = time(NULL) + 30; answered && ticks < 500 && time(NULL) < end; pinfold_free(&reply)) {
    pinfold_send(inbox, request, strlen(request), NULL, 0);
    answered = !pinfold_receive(inbox, 0, &reply) && strstr(reply.json, "protocol");
  }
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
  signal(SIGALRM, SIG_DFL);
  printf("a timer %s brief calls\n", answered && ticks >= 500 ? "ticks through" : "fails in");
}

static void report_input_after_fork(pinfold_inbox inbox) {
  int gate[2];
  char byte;
  ask(inbox, "{\"id\":3,\"op\":\"start\",\"spec\":{\"argv\":[\"cat\"],\"stdin\":\"pipe\",\"timeout_ms\":10000}}", "pid");
  if (pipe(gate)) return;
  pid_t child = fork();
  if (child == 0) _exit(close(gate[1]) || read(gate[0], &byte, 1));
  ask(inbox, "{\"id\":4,\"op\":\"job.close_input\",\"job\":3}", "ok");
  printf("input %s beside a fork\n", ask(inbox, "{\"id\":5,\"op\":\"job.wait\",\"job\":3}", "exited") ? "ends" : "stays open");
  close(gate[1]);
  waitpid(child, NULL, 0);
}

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
  sigset_t blocked;
  int status;

  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  sigaddset(&blocked, SIGCHLD);
  sigprocmask(SIG_BLOCK, &blocked, NULL);
  if (pinfold_abi_version() != PINFOLD_ABI_VERSION || pinfold_session_open(&session) || pinfold_inbox_open(session, &inbox) ||
      pinfold_call(inbox, request, strlen(request), input, sizeof input, -1, &reply))
    return 1;
  getrlimit(RLIMIT_NOFILE, &files);
  printf("open files %d, and the command's %s", (int)files.rlim_cur, (char *)reply.body);
  sigaction(SIGPIPE, NULL, &action);
  printf("SIGPIPE %s, and survived\n", action.sa_handler == SIG_DFL ? "default" : "changed");
  pinfold_free(&reply);
  report_signals(inbox, &blocked);
  report_ticks_during_brief_calls(inbox);
  report_input_after_fork(inbox);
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
