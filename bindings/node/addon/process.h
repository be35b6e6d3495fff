/* What JavaScript can't do to its own process. Only addon.c includes this. */
#ifndef PINFOLD_PROCESS_H
#define PINFOLD_PROCESS_H

#ifdef _WIN32

/* Descriptors belong to the runtime's own C library, which libuv can ask. */
static napi_value js_systemHandle(napi_env env, napi_callback_info info) {
  HANDLE (*get)(int) = (HANDLE(*)(int))find_symbol(running_program(), "uv_get_osfhandle");
  if (!get) return fail(env, "ERR_PINFOLD_UNSUPPORTED", "this runtime can't pass an open file to a command");
  napi_value handle = NULL;
  napi.create_int64(env, (intptr_t)get((int)integer(env, arguments_of(env, info).values[0])), &handle);
  return handle;
}

#define PROCESS_FUNCTIONS(X) X(systemHandle)

#else

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Gives zero, or a negative errno as libuv does. */
static napi_value js_socketPair(napi_env env, napi_callback_info info) {
  int ends[2];
  void *into = NULL;
  size_t size = 0;
  napi.get_buffer_info(env, arguments_of(env, info).values[0], &into, &size);
  if (size != sizeof ends) return fail(env, "ERR_INVALID_ARG_VALUE", "socketPair takes room for two descriptors");
#ifdef SOCK_CLOEXEC
  int status = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -errno : 0;
#else
  int status = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ? -errno : 0;
  for (int end = 0; end < 2 && !status; end++) fcntl(ends[end], F_SETFD, FD_CLOEXEC);
#endif
  if (!status) memcpy(into, ends, sizeof ends);
  napi_value result = NULL;
  napi.create_int64(env, status, &result);
  return result;
}

/* In a worker, fs.closeSync warns of a descriptor that it didn't open. */
static napi_value js_close(napi_env env, napi_callback_info info) {
  close((int)integer(env, arguments_of(env, info).values[0]));
  return NULL;
}

static napi_value js_makeBlocking(napi_env env, napi_callback_info info) {
  int fd = (int)integer(env, arguments_of(env, info).values[0]), flags = fcntl(fd, F_GETFL);
  if (flags >= 0) fcntl(fd, F_SETFL, flags & ~O_NONBLOCK);
  return NULL;
}

/* Replaces the process, and undoes first what Node did to it at its start. */
static napi_value js_exec(napi_env env, napi_callback_info info) {
  arguments a = arguments_of(env, info);
  size_t size = 0, path_size, count = 0;
  char *words = NULL, *path = copy_string(env, a.values[0], &path_size);
  if (!path) return NULL;
  napi.get_buffer_info(env, a.values[1], (void **)&words, &size);
  char **argv = calloc(size + 1, sizeof *argv);
  for (size_t at = 0, start = 0; argv && at < size; at++) {
    if (words[at]) continue;
    argv[count++] = words + start;
    start = at + 1;
  }
  for (int fd = 0; fd <= 2; fd++) fcntl(fd, F_SETFD, 0);
  signal(SIGPIPE, SIG_DFL);
  signal(SIGXFSZ, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  if (argv) execv(path, argv);
  char why[1024];
  snprintf(why, sizeof why, "cannot run %s: %s", path, strerror(errno));
  free(argv);
  free(path);
  return fail(env, "ERR_PINFOLD_KEEPER", why);
}

#define PROCESS_FUNCTIONS(X) X(socketPair) X(close) X(makeBlocking) X(exec)

#endif
#endif
