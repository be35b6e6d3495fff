/* The exported functions. They are C so that the checks that must come before
 * any Go code can, and so that pinfold.h is their one declaration. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* pinfold.h serves callers too, so only the definitions say dllexport. */
#if defined(_WIN32) && defined(__clang__)
#pragma clang diagnostic ignored "-Wdll-attribute-on-redeclaration"
#endif

#include "_cgo_export.h"
#include "glue.h"

/* In a forked child the Go runtime has lost its threads, and a call would hang. */
#define ENTER(valid, call) \
  (pinfold_glue_forked() ? PINFOLD_FORKED : (valid) ? (pinfold_glue_before_call(), (call)) : PINFOLD_BAD_ARGUMENT)

static int valid_request(const char *json, size_t json_len, const uint8_t *body, size_t body_len) {
  return json && (body || !body_len) && json_len <= PTRDIFF_MAX && body_len <= PTRDIFF_MAX;
}

/* Zeroed first, so that the caller can free it whatever happens. */
static int cleared(pinfold_reply *reply) {
  if (reply) memset(reply, 0, sizeof *reply);
  return reply != NULL;
}

/* A freed body that Go has yet to get back. Race: whoever swaps it out is the only one to have it. */
static _Atomic pinfold_glue_loan left_loan;

static pinfold_status exchange(int valid, pinfold_inbox inbox, const char *json, size_t json_len, const uint8_t *body,
                               size_t body_len, int32_t timeout_ms, pinfold_reply *reply) {
  if (pinfold_glue_forked()) return PINFOLD_FORKED;
  if (!valid) return PINFOLD_BAD_ARGUMENT;
  (timeout_ms ? pinfold_glue_before_call : pinfold_glue_before_brief_call)();
  pinfold_status status = pinfold_go_exchange(inbox, (char *)json, json_len, (uint8_t *)body, body_len, timeout_ms,
                                              reply, atomic_exchange(&left_loan, 0));
  if (!timeout_ms) pinfold_glue_after_brief_call();
  return status;
}

void pinfold_glue_notify(pinfold_notify notify, uintptr_t data) { notify((void *)data); }

PINFOLD_EXPORT uint32_t pinfold_abi_version(void) {
  /* A call into Go waits until every package has been initialised. */
  (void)ENTER(1, (pinfold_go_ready(), PINFOLD_OK));
  return PINFOLD_ABI_VERSION;
}

PINFOLD_EXPORT pinfold_status pinfold_session_open(pinfold_session *session) {
  return ENTER(session, pinfold_go_session_open(session));
}

PINFOLD_EXPORT pinfold_status pinfold_session_close(pinfold_session session) {
  return ENTER(1, pinfold_go_session_close(session));
}

PINFOLD_EXPORT pinfold_status pinfold_inbox_open(pinfold_session session, pinfold_inbox *inbox) {
  return ENTER(inbox, pinfold_go_inbox_open(session, inbox));
}

PINFOLD_EXPORT pinfold_status pinfold_inbox_close(pinfold_inbox inbox) {
  return ENTER(1, pinfold_go_inbox_close(inbox));
}

PINFOLD_EXPORT pinfold_status pinfold_watch(pinfold_inbox inbox, pinfold_notify notify, void *data) {
  return ENTER(1, pinfold_go_watch(inbox, notify, (uintptr_t)data));
}

PINFOLD_EXPORT pinfold_status pinfold_watch_socket(pinfold_inbox inbox, intptr_t socket) {
  return ENTER(socket >= 0, pinfold_go_watch(inbox, pinfold_glue_poke_socket, (uintptr_t)socket));
}

PINFOLD_EXPORT pinfold_status pinfold_send(pinfold_inbox inbox, const char *json, size_t json_len,
                                           const uint8_t *body, size_t body_len) {
  return exchange(valid_request(json, json_len, body, body_len), inbox, json, json_len, body, body_len, 0, NULL);
}

PINFOLD_EXPORT pinfold_status pinfold_receive(pinfold_inbox inbox, int32_t timeout_ms,
                                              pinfold_reply *reply) {
  return exchange(cleared(reply), inbox, NULL, 0, NULL, 0, timeout_ms, reply);
}

PINFOLD_EXPORT pinfold_status pinfold_call(pinfold_inbox inbox, const char *json, size_t json_len,
                                           const uint8_t *body, size_t body_len, int32_t timeout_ms,
                                           pinfold_reply *reply) {
  int valid = cleared(reply) && valid_request(json, json_len, body, body_len);
  return exchange(valid, inbox, json, json_len, body, body_len, timeout_ms, reply);
}

PINFOLD_EXPORT void pinfold_free(pinfold_reply *reply) {
  if (reply && reply->json) {
    pinfold_glue_loan loan;
    memcpy(&loan, reply->json - sizeof loan, sizeof loan);
    if (!loan) free(reply->json - sizeof loan);
    /* A stream's chunks go back with the next call, which spares each a call of its own. */
    enum { longest_left = 1 << 20 };
    if (loan && reply->body_len <= longest_left) loan = atomic_exchange(&left_loan, loan);
    if (loan) (void)ENTER(1, (pinfold_go_return_body(loan), PINFOLD_OK));
  }
  cleared(reply);
}
