/* What the addon needs of the operating system: symbols and the environment. */
#ifndef PINFOLD_SYSTEM_H
#define PINFOLD_SYSTEM_H

#include <stdio.h>

typedef void (*symbol)(void);

#ifdef _WIN32

#include <windows.h>
#define EXPORT __declspec(dllexport)

static void *running_program(void) { return GetModuleHandleW(NULL); }

static symbol find_symbol(void *module, const char *name) {
  return (symbol)GetProcAddress(module, name);
}

static void *load_library(const char *path, char *why, size_t why_size) {
  wchar_t wide[32768];
  HMODULE module = NULL;
  if (MultiByteToWideChar(CP_UTF8, 0, path, -1, wide, ARRAYSIZE(wide))) {
    module = LoadLibraryExW(wide, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
  }
  if (!module) snprintf(why, why_size, "%s: Windows error %lu", path, GetLastError());
  return module;
}

/* process.env is not the C runtime's environment here. */
static char **main_thread_environment(void) { return NULL; }

#else

#include <dlfcn.h>

#include "onstack.h"
#define EXPORT __attribute__((visibility("default")))

static void *running_program(void) { return RTLD_DEFAULT; }

static symbol find_symbol(void *module, const char *name) { return (symbol)dlsym(module, name); }

static void *load_library(const char *path, char *why, size_t why_size) {
  /* Otherwise Go rewrites these handlers, which on macOS loses a flag that Node's rely on. */
  pinfold_add_onstack(SIGINT);
  pinfold_add_onstack(SIGTERM);
  void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!module) snprintf(why, why_size, "%s", dlerror());
  return module;
}

/* Another thread could see the main one's setenv half done, so it gets NULL. */
#ifdef __APPLE__
#include <crt_externs.h>
#include <pthread.h>
static char **main_thread_environment(void) { return pthread_main_np() ? *_NSGetEnviron() : NULL; }
#else
#include <sys/syscall.h>
#include <unistd.h>
static char **main_thread_environment(void) {
  return syscall(SYS_gettid) == getpid() ? environ : NULL;
}
#endif

#endif
#endif
