/* What the library needs of a Windows host. */
#include <winsock2.h>
#include <windows.h>

#include <stdlib.h>

#include "glue.h"

/* MinGW 10's werapi.h doesn't compile. */
HRESULT WINAPI WerGetFlags(HANDLE process, PDWORD flags);
HRESULT WINAPI WerSetFlags(DWORD flags);

static UINT error_mode;
static DWORD report_flags;
static BOOL boost_disabled;

/* Go's runtime starts on a new thread, which can't run until the loader has
 * finished with every constructor. */
__attribute__((constructor)) static void remember_host(void) {
  error_mode = GetErrorMode();
  WerGetFlags(GetCurrentProcess(), &report_flags);
  GetProcessPriorityBoost(GetCurrentProcess(), &boost_disabled);
}

void pinfold_glue_restore_host(void) {
  SetErrorMode(error_mode);
  WerSetFlags(report_flags);
  SetProcessPriorityBoost(GetCurrentProcess(), boost_disabled);
}

int pinfold_glue_forked(void) { return 0; }

void pinfold_glue_before_call(void) {}
void pinfold_glue_before_brief_call(void) {}
void pinfold_glue_after_brief_call(void) {}

char *pinfold_glue_library_path(void) {
  enum { longest = 32768 };
  static wchar_t wide[longest]; /* this is called once, and its address finds the module */
  HMODULE library;
  DWORD flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
  if (!GetModuleHandleExW(flags, wide, &library) || !GetModuleFileNameW(library, wide, longest)) return NULL;
  int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
  char *path = malloc(size);
  if (path) WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, size, NULL, NULL);
  return path;
}

void pinfold_glue_poke_socket(void *socket) {
  /* A full socket has wake-ups enough, and a closed one has nobody to wake. */
  (void)send((SOCKET)socket, "", 1, 0);
}
