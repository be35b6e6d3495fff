/* Times the C ABI on the spec that stdin holds.
 *
 *   abi RUNS KIND CALLERS INPUT_SIZE
 */
#include <pinfold.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "timing.h"

enum { most_callers = 64, longest_spec = 1 << 20 };

static pinfold_session session;
static pinfold_inbox inboxes[most_callers];
static char spec[longest_spec];
static const char *kind;
static uint8_t *input;
static int callers, input_size;
static atomic_int last_id;

/* Returns the request's id. The caller frees the reply. */
static int ask(pinfold_inbox inbox, const char *op, const char *key, const char *value, pinfold_reply *reply) {
  size_t room = strlen(value) + 100;
  char *request = malloc(room);
  int id = ++last_id, size = snprintf(request, room, "{\"id\":%d,\"op\":\"%s\",\"%s\":%s}", id, op, key, value);
  if (pinfold_call(inbox, request, size, input, value == spec ? input_size : 0, -1, reply)) exit(1);
  if (!strstr(reply->json, "\"ok\":{")) exit(1);
  free(request);
  return id;
}

static long capture(pinfold_inbox inbox) {
  const char *key = strcmp(kind, "capture") ? "\"stdout_bytes\":" : "\"stdout_size\":";
  pinfold_reply reply;
  ask(inbox, "run", "spec", spec, &reply);
  long count = atol(strstr(reply.json, key) + strlen(key));
  pinfold_free(&reply);
  return count;
}

static long follow(pinfold_inbox inbox, int by_line) {
  pinfold_reply reply;
  char job[16];
  long count = 0;
  snprintf(job, sizeof job, "%d", ask(inbox, "start", "spec", spec, &reply));
  do {
    pinfold_free(&reply);
    ask(inbox, "job.next", "job", job, &reply);
    if (!by_line) count += reply.body_len;
    for (char *at = (char *)reply.body; by_line && (at = strchr(at, '\n')); at++) count++;
  } while (reply.body_len);
  pinfold_free(&reply);
  ask(inbox, "job.wait", "job", job, &reply);
  pinfold_free(&reply);
  ask(inbox, "job.drop", "job", job, &reply);
  pinfold_free(&reply);
  return count;
}

static void *call(void *inbox) {
  int by_line = !strcmp(kind, "lines");
  pinfold_inbox own = *(pinfold_inbox *)inbox;
  return (void *)(by_line || !strcmp(kind, "stream") ? follow(own, by_line) : capture(own));
}

static long run_once(void) {
  pthread_t others[most_callers];
  for (int n = 1; n < callers; n++) pthread_create(&others[n], NULL, call, &inboxes[n]);
  long count = (long)call(&inboxes[0]);
  for (int n = 1; n < callers; n++) {
    void *theirs;
    pthread_join(others[n], &theirs);
    count += (long)theirs;
  }
  return count;
}

int main(int argc, char **argv) {
  if (argc != 5 || !fread(spec, 1, sizeof spec - 1, stdin)) return 2;
  kind = argv[2], callers = atoi(argv[3]), input_size = atoi(argv[4]);
  input = memset(malloc(input_size + 1), 'x', input_size);
  if (callers > most_callers || pinfold_session_open(&session)) return 1;
  for (int n = 0; n < callers; n++) pinfold_inbox_open(session, &inboxes[n]);
  return time_runs(atoi(argv[1]), run_once) || pinfold_session_close(session);
}
