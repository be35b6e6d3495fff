/* Times the least that the system can do: posix_spawn, a bare pipe read to its
 * end, and a wait.
 *
 *   floor RUNS PROGRAM ARGUMENT...
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

static char **command;

static long run_once(void) {
  static char scrap[1 << 18];
  int ends[2], status = 1;
  pid_t pid;
  posix_spawn_file_actions_t actions;
  if (pipe2(ends, O_CLOEXEC)) return -1;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], 1);
  int failed = posix_spawnp(&pid, command[0], &actions, NULL, command, environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  long count = 0;
  for (long n; (n = read(ends[0], scrap, sizeof scrap)) > 0;) count += n;
  close(ends[0]);
  if (!failed) waitpid(pid, &status, 0);
  return status ? -1 : count;
}

int main(int argc, char **argv) {
  command = argv + 2;
  return argc < 3 ? 2 : time_runs(atoi(argv[1]), run_once);
}
