/* Times the least that any keeper can do: the caller reads its thread's state
 * and passes two pipes to a waiting process, which starts the command in a new
 * session and answers when it has ended. It compares and contains nothing.
 *
 *   relay RUNS PATH ARGUMENT...
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "timing.h"

#define COUNT(array) (sizeof array / sizeof *array)

static const char *const namespaces[] = {"ns/mnt",  "ns/net",    "ns/ipc",              "ns/uts",
                                         "ns/user", "ns/cgroup", "ns/pid_for_children", "ns/time_for_children"};
static const char *const file_names[] = {"status", "cgroup", "attr/current", "oom_score_adj"};
static int thread, files[COUNT(file_names)], link_ends[2];
static char scrap[4096];

static void read_state(void) {
  struct rlimit limit;
  for (size_t n = 0; n < COUNT(files); n++) (void)!pread(files[n], scrap, sizeof scrap, 0);
  for (size_t n = 0; n < COUNT(namespaces); n++) (void)!readlinkat(thread, namespaces[n], scrap, sizeof scrap);
  for (int resource = 0; resource < RLIMIT_NLIMITS; resource++) getrlimit(resource, &limit);
}

/* Sends the two descriptors, or receives them. */
static int pass(int sending, int pipes[2]) {
  union {
    struct cmsghdr header;
    char space[CMSG_SPACE(2 * sizeof(int))];
  } control = {{.cmsg_len = CMSG_LEN(2 * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
  struct iovec byte = {scrap, 1};
  struct msghdr message = {.msg_iov = &byte, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  memcpy(CMSG_DATA(&control.header), pipes, 2 * sizeof(int));
  int passed = (sending ? sendmsg(link_ends[0], &message, 0) : recvmsg(link_ends[1], &message, MSG_CMSG_CLOEXEC)) == 1;
  memcpy(pipes, CMSG_DATA(&control.header), 2 * sizeof(int));
  return passed;
}

static void keep(char **command) {
  close(link_ends[0]);
  for (int pipes[2] = {0}, status; pass(0, pipes);) {
    pid_t pid = vfork();
    if (!pid) {
      setsid(), dup2(pipes[0], 1), dup2(pipes[1], 2);
      _exit(execv(command[0], command));
    }
    close(pipes[0]), close(pipes[1]);
    if (waitpid(pid, &status, 0) != pid || status || write(link_ends[1], "", 1) != 1) break;
  }
  _exit(0);
}

static long run_once(void) {
  int out[2], err[2];
  read_state();
  if (pipe2(out, O_CLOEXEC) || pipe2(err, O_CLOEXEC) || !pass(1, (int[]){out[1], err[1]})) return -1;
  close(out[1]), close(err[1]);
  long count = read(link_ends[0], scrap, 1) == 1 ? read(out[0], scrap, sizeof scrap) : -1;
  close(out[0]), close(err[0]);
  return count;
}

int main(int argc, char **argv) {
  if (argc < 3 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link_ends)) return 2;
  if (!fork()) keep(argv + 2);
  close(link_ends[1]);
  thread = open("/proc/thread-self", O_PATH);
  for (size_t n = 0; n < COUNT(files); n++) files[n] = openat(thread, file_names[n], O_RDONLY);
  int failed = time_runs(atoi(argv[1]), run_once);
  close(link_ends[0]);
  wait(NULL);
  return failed;
}
