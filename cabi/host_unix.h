#include <sys/resource.h>

#include "glue.h"

/* RLIMIT_NOFILE as it was when the library was loaded. */
PINFOLD_HIDDEN struct rlimit pinfold_glue_open_files(void);
PINFOLD_HIDDEN void pinfold_glue_restore_sigpipe(void);
