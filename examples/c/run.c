/* Runs a command that leaves a detached child, and prints what came of it.
 *
 *   cc -Icabi examples/c/run.c -Lbuild -lpinfold -Wl,-rpath,"$PWD/build" -o run && ./run
 */
#include <pinfold.h>
#include <stdio.h>
#include <string.h>

static const char request[] =
    "{\"id\": 1, \"op\": \"run\", \"spec\": {"
    "\"command\": \"echo started; setsid sleep 30 &\", \"timeout_ms\": 20000}}";

int main(void) {
  pinfold_session session;
  pinfold_inbox inbox;
  pinfold_reply reply = {0};

  if (pinfold_abi_version() != PINFOLD_ABI_VERSION || pinfold_session_open(&session) != PINFOLD_OK) {
    fputs("cannot use this libpinfold\n", stderr);
    return 1;
  }
  pinfold_status status = pinfold_inbox_open(session, &inbox);
  if (status == PINFOLD_OK) status = pinfold_call(inbox, request, strlen(request), NULL, 0, -1, &reply);
  if (status == PINFOLD_OK) {
    puts(reply.json);
    fwrite(reply.body, 1, reply.body_len, stdout);
  }
  pinfold_free(&reply);
  pinfold_session_close(session);
  return status != PINFOLD_OK;
}
