/* pinfold: run a command and take back everything that it starts.
 *
 * The library carries the requests and replies of docs/protocol.md. A session
 * owns runners, jobs and plugins. An inbox is a queue of replies, so that each
 * thread or event loop can wait for its own.
 *
 * Handles are never reused, and a stale one gives PINFOLD_STALE_HANDLE. The
 * library keeps no pointer to a request after the call returns. It can't be
 * unloaded, and a forked child must not call it before exec. A call adds
 * SA_ONSTACK to the handlers of signals 1 to 31, or if it never waits, may block
 * those signals until it returns. Other handlers must have the flag already.
 */
#ifndef PINFOLD_H
#define PINFOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when a function below changes its meaning or goes away. */
#define PINFOLD_ABI_VERSION 1

typedef uint64_t pinfold_session;
typedef uint64_t pinfold_inbox;

/* A request that fails still gets a reply, which holds the error. These codes
 * are about the call itself. */
typedef int32_t pinfold_status;
#define PINFOLD_OK 0
#define PINFOLD_EMPTY 1           /* no reply came in time */
#define PINFOLD_STALE_HANDLE (-1) /* closed, or never opened */
#define PINFOLD_BAD_ARGUMENT (-2) /* a null pointer, or an impossible length */
#define PINFOLD_INTERNAL (-3)     /* a fault in pinfold */
#define PINFOLD_FORKED (-4)       /* called in a forked child */

/* Both parts lie in one block, in either order, which the caller frees with
 * pinfold_free. Each is followed by a NUL that its length doesn't count. */
typedef struct pinfold_reply {
  char *json;
  size_t json_len;
  uint8_t *body;
  size_t body_len;
} pinfold_reply;

/* Runs on any thread, the caller's included. It must return quickly, and must
 * not call the library. */
typedef void (*pinfold_notify)(void *data);

/* Since ABI 1. Owns nothing. Any thread.
 * Returns the library's PINFOLD_ABI_VERSION. Call it right after loading: it
 * returns when the library has put back the host's limits and SIGPIPE. On macOS
 * it can't know SIGPIPE's earlier action, so set that again yourself. */
uint32_t pinfold_abi_version(void);

/* Since ABI 1. The caller owns *session, and closes it. Any thread. */
pinfold_status pinfold_session_open(pinfold_session *session);

/* Since ABI 1. Consumes the session and its inboxes. Any thread.
 * Ends the session's jobs, kept ones too, and returns when they are gone. */
pinfold_status pinfold_session_close(pinfold_session session);

/* Since ABI 1. The caller owns *inbox, and closes it or its session. Any thread. */
pinfold_status pinfold_inbox_open(pinfold_session session, pinfold_inbox *inbox);

/* Since ABI 1. Consumes the inbox. Any thread.
 * Cancels its open requests without waiting for them, drops its replies, and
 * wakes its receivers. No notification runs after it returns. */
pinfold_status pinfold_inbox_close(pinfold_inbox inbox);

/* Since ABI 1. Borrows data until the next watch, or the close. Any thread.
 * Calls notify whenever the inbox stops being empty, and at once if it isn't
 * empty now. Receive until PINFOLD_EMPTY after each. NULL ends the watch. */
pinfold_status pinfold_watch(pinfold_inbox inbox, pinfold_notify notify, void *data);

/* Since ABI 1. Borrows the socket as pinfold_watch does data. Any thread.
 * As pinfold_watch, but sends one byte on a connected, non-blocking socket (a
 * descriptor, or a SOCKET), for hosts that can't take a call from a thread. */
pinfold_status pinfold_watch_socket(pinfold_inbox inbox, intptr_t socket);

/* Since ABI 1. Borrows json and body for the call. Any thread.
 * Submits a request, whose reply will come to the inbox. It doesn't wait for
 * the job. A command gets the privileges and limits of the calling thread. */
pinfold_status pinfold_send(pinfold_inbox inbox, const char *json, size_t json_len,
                            const uint8_t *body, size_t body_len);

/* Since ABI 1. On PINFOLD_OK the caller owns *reply. Any thread.
 * Takes the oldest reply, waiting up to timeout_ms for one, or without limit
 * if that is negative. Signals don't interrupt the wait. */
pinfold_status pinfold_receive(pinfold_inbox inbox, int32_t timeout_ms, pinfold_reply *reply);

/* Since ABI 1. Borrows as pinfold_send, and gives as pinfold_receive. Any thread.
 * Does both in one step, and lets a short command use the calling thread,
 * which is the fastest way. After PINFOLD_EMPTY the request is still open. */
pinfold_status pinfold_call(pinfold_inbox inbox, const char *json, size_t json_len,
                            const uint8_t *body, size_t body_len, int32_t timeout_ms,
                            pinfold_reply *reply);

/* Since ABI 1. Consumes the reply's block, and zeroes *reply. Any thread.
 * NULL and a zeroed reply are fine. */
void pinfold_free(pinfold_reply *reply);

#ifdef __cplusplus
}
#endif

#endif
