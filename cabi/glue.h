/* What the Go and C halves of the library share. None of it is exported. */
#ifndef PINFOLD_GLUE_H
#define PINFOLD_GLUE_H

#include "pinfold.h"

#ifdef _WIN32
#define PINFOLD_EXPORT __declspec(dllexport)
#define PINFOLD_HIDDEN
#else
#define PINFOLD_EXPORT __attribute__((visibility("default")))
#define PINFOLD_HIDDEN __attribute__((visibility("hidden")))
#endif

/* It lies before a reply's JSON, unaligned, and names the block if that is Go's memory. */
typedef uint64_t pinfold_glue_loan;

/* Go can't call a C function pointer by itself. */
PINFOLD_HIDDEN void pinfold_glue_notify(pinfold_notify notify, uintptr_t data);

/* Each system has these. The caller frees the path, which is absolute UTF-8. */
PINFOLD_HIDDEN char *pinfold_glue_library_path(void);
PINFOLD_HIDDEN void pinfold_glue_poke_socket(void *socket);
PINFOLD_HIDDEN int pinfold_glue_forked(void);
/* Readies the host and the calling thread for Go code. */
PINFOLD_HIDDEN void pinfold_glue_before_call(void);
/* A cheaper pair, for a call that never waits. */
PINFOLD_HIDDEN void pinfold_glue_before_brief_call(void);
PINFOLD_HIDDEN void pinfold_glue_after_brief_call(void);

#endif
