/* Times the least that the system can do: posix_spawn, a bare pipe read to its
 * end, and a wait. Built WITH_LIBRARY, it times pinfold_call instead.
 *
 *   floor RUNS PROGRAM ARGUMENT...
 *   abi RUNS JSON_ARGV
 *
 * It prints each run's milliseconds. A batch of runs is warmed up first.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pinfold.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_LIBRARY
static int run_once(char **argv) {
  static pinfold_session session;
  static pinfold_inbox inbox;
  static int id;
  char request[4096];
  pinfold_reply reply;
  if (!inbox && (pinfold_session_open(&session) || pinfold_inbox_open(session, &inbox))) return 1;
  int size = snprintf(request, sizeof request, "{\"id\":%d,\"op\":\"run\",\"spec\":{\"argv\":%s}}", ++id, argv[0]);
  int failed = pinfold_call(inbox, request, size, NULL, 0, -1, &reply) || !strstr(reply.json, "\"ok\":true");
  pinfold_free(&reply);
  return failed;
}
#else
static int run_once(char **argv) {
  static char scrap[1 << 18];
  int ends[2], status = 1;
  pid_t pid;
  posix_spawn_file_actions_t actions;
  if (pipe2(ends, O_CLOEXEC)) return 1;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], 1);
  int failed = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  while (read(ends[0], scrap, sizeof scrap) > 0) {
  }
  close(ends[0]);
  if (!failed) waitpid(pid, &status, 0);
  return status;
}
#endif

static double now_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

int main(int argc, char **argv) {
  if (argc < 3) return 2;
  int runs = atoi(argv[1]);
  for (int run = runs > 1 ? -3 : 0; run < runs; run++) {
    double start = now_ms();
    if (run_once(argv + 2)) return 1;
    if (run >= 0) printf("%f\n", now_ms() - start);
  }
  return 0;
}
