#include <sys/resource.h>

#include "glue.h"

/* RLIMIT_NOFILE as it was when the library was loaded. */
PINFOLD_HIDDEN struct rlimit pinfold_glue_open_files(void);
PINFOLD_HIDDEN void pinfold_glue_restore_sigpipe(void);
/* Blocks on a thread of Go's the host's signals that Go insists on unblocking. */
PINFOLD_HIDDEN void pinfold_glue_shield_thread(void);
/* See internal/forks. */
PINFOLD_HIDDEN void pinfold_glue_hold_forks(void);
PINFOLD_HIDDEN void pinfold_glue_allow_forks(void);
PINFOLD_HIDDEN void pinfold_glue_mark(int fd, int open);
