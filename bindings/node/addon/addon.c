/* Carries messages between JavaScript and the C ABI. lib/library.js is its only
 * caller, and documents what it exports. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>

#include "napi.h"
#include "pinfold.h"
#include "system.h"

#define DECLARE_NAPI(name, parameters) napi_status(*name) parameters;
/* Each thread that loads the addon writes the same values here. */
static struct {
  NAPI_FUNCTIONS(DECLARE_NAPI)
} napi;

#define PINFOLD_FUNCTIONS(X) \
  X(abi_version) X(session_open) X(session_close) X(inbox_open) X(watch) X(send) X(receive) X(call) X(free)
#define DECLARE_PINFOLD(name) __typeof__(pinfold_##name) *name;

/* One for the main thread and one for each worker, used by that thread alone. */
typedef struct {
  PINFOLD_FUNCTIONS(DECLARE_PINFOLD)
  pinfold_session session;
  pinfold_inbox loop_inbox, blocking_inbox;
  napi_threadsafe_function wake;
  /* The last one received, which JavaScript copies its output out of. */
  pinfold_reply reply;
  int owners;
} connection;

typedef struct {
  connection *c;
  napi_value values[3];
} arguments;

static arguments arguments_of(napi_env env, napi_callback_info info) {
  arguments a = {0};
  size_t count = 3;
  void *data = NULL;
  napi.get_cb_info(env, info, &count, a.values, NULL, &data);
  a.c = data;
  return a;
}

static napi_value fail(napi_env env, const char *code, const char *message) {
  napi.throw_error(env, code, message);
  return NULL;
}

static napi_value fail_with_status(napi_env env, pinfold_status status) {
  char message[64];
  snprintf(message, sizeof message, "the pinfold library returned status %d", (int)status);
  return fail(env, "ERR_PINFOLD_INTERNAL", message);
}

/* The caller frees the copy. NULL means that an exception is pending. */
static char *copy_string(napi_env env, napi_value value, size_t *size) {
  char *copy = NULL;
  if (napi.get_value_string_utf8(env, value, NULL, 0, size) == napi_ok) copy = malloc(*size + 1);
  if (copy && napi.get_value_string_utf8(env, value, copy, *size + 1, size) == napi_ok) return copy;
  free(copy);
  fail(env, "ERR_MEMORY_ALLOCATION_FAILED", "cannot copy a string");
  return NULL;
}

static napi_value new_string(napi_env env, const char *text, size_t size) {
  napi_value value;
  if (napi.create_string_utf8(env, size ? text : "", size, &value) == napi_ok) return value;
  return fail(env, "ERR_STRING_TOO_LONG", "the reply is too long for a string");
}

static napi_value new_buffer(napi_env env, size_t size, char **data) {
  napi_value value;
  if (napi.create_buffer(env, size, (void **)data, &value) == napi_ok) return value;
  return fail(env, "ERR_BUFFER_TOO_LARGE", "the environment is too long for a Buffer");
}

static int64_t integer(napi_env env, napi_value value) {
  int64_t number = 0;
  napi.get_value_int64(env, value, &number);
  return number;
}

#include "process.h"

static napi_value reply_json(napi_env env, connection *c, pinfold_status status) {
  if (status == PINFOLD_EMPTY) return NULL;
  if (status != PINFOLD_OK) return fail_with_status(env, status);
  return new_string(env, c->reply.json, c->reply.json_len);
}

static napi_value submit(napi_env env, napi_callback_info info, int blocking) {
  arguments a = arguments_of(env, info);
  connection *c = a.c;
  size_t json_size, body_size = 0;
  void *body = NULL;
  napi.get_buffer_info(env, a.values[1], &body, &body_size);
  char *json = copy_string(env, a.values[0], &json_size);
  if (!json) return NULL;
  pinfold_status status;
  if (blocking) {
    c->free(&c->reply);
    int32_t timeout_ms = (int32_t)integer(env, a.values[2]);
    status = c->call(c->blocking_inbox, json, json_size, body, body_size, timeout_ms, &c->reply);
  } else {
    status = c->send(c->loop_inbox, json, json_size, body, body_size);
  }
  free(json);
  if (blocking) return reply_json(env, c, status);
  return status == PINFOLD_OK ? NULL : fail_with_status(env, status);
}

static napi_value js_send(napi_env env, napi_callback_info info) { return submit(env, info, 0); }
static napi_value js_call(napi_env env, napi_callback_info info) { return submit(env, info, 1); }

static napi_value js_take(napi_env env, napi_callback_info info) {
  connection *c = arguments_of(env, info).c;
  c->free(&c->reply);
  return reply_json(env, c, c->receive(c->loop_inbox, 0, &c->reply));
}

static napi_value js_wait(napi_env env, napi_callback_info info) {
  arguments a = arguments_of(env, info);
  int32_t timeout_ms = (int32_t)integer(env, a.values[0]);
  a.c->free(&a.c->reply);
  return reply_json(env, a.c, a.c->receive(a.c->blocking_inbox, timeout_ms, &a.c->reply));
}

static napi_value js_release(napi_env env, napi_callback_info info) {
  connection *c = arguments_of(env, info).c;
  c->free(&c->reply);
  return NULL;
}

/* Copies the reply's body from an offset on into a Buffer, as far as both reach,
 * since Electron refuses a Buffer over memory that isn't V8's. */
static napi_value js_copy(napi_env env, napi_callback_info info) {
  arguments a = arguments_of(env, info);
  uint64_t start = integer(env, a.values[0]), end = a.c->reply.body_len;
  size_t size = 0;
  void *data = NULL;
  napi.get_buffer_info(env, a.values[1], &data, &size);
  if (start < end && size) memcpy(data, a.c->reply.body + start, size < end - start ? size : end - start);
  return NULL;
}

static napi_value js_size(napi_env env, napi_callback_info info) {
  napi_value size = NULL;
  napi.create_int64(env, (int64_t)arguments_of(env, info).c->reply.body_len, &size);
  return size;
}

static napi_value js_ref(napi_env env, napi_callback_info info) {
  napi.ref_threadsafe_function(env, arguments_of(env, info).c->wake);
  return NULL;
}

static napi_value js_unref(napi_env env, napi_callback_info info) {
  napi.unref_threadsafe_function(env, arguments_of(env, info).c->wake);
  return NULL;
}

static napi_value js_environment(napi_env env, napi_callback_info info) {
  (void)info;
  char **entries = main_thread_environment();
  if (!entries) return NULL;
  size_t size = 0;
  for (char **entry = entries; *entry; entry++) size += strlen(*entry) + 1;
  char *data;
  napi_value buffer = new_buffer(env, size, &data);
  for (char **entry = entries; buffer && *entry; entry++) {
    size_t length = strlen(*entry) + 1;
    if (length > size) break;
    memcpy(data, *entry, length);
    data += length;
    size -= length;
  }
  return buffer;
}

static void notify(void *data) {
  napi.call_threadsafe_function(((connection *)data)->wake, NULL, napi_tsfn_nonblocking);
}

/* Runs twice as the thread ends: as its cleanup hook, and as the finalizer of
 * wake. Runtimes differ in which is first, and that one closes the session,
 * after which nothing calls notify, so wake is never used once it is freed. */
static void disown(void *data) {
  connection *c = data;
  if (c->session) c->session_close(c->session);
  c->session = 0;
  c->free(&c->reply);
  if (--c->owners == 0) free(c);
}

static void finalize_wake(napi_env env, void *data, void *hint) {
  (void)env, (void)hint;
  disown(data);
}

static void define(napi_env env, napi_value object, const char *name, napi_callback f, void *data) {
  napi_value function;
  if (napi.create_function(env, name, NAPI_AUTO_LENGTH, f, data, &function) == napi_ok) {
    napi.set_named_property(env, object, name, function);
  }
}

/* The library is never unloaded: Go's threads run in it for good. */
static int bind_library(connection *c, const char *path, char *why, size_t why_size) {
  void *library = load_library(path, why, why_size);
  if (!library) return 0;
  int whole = 1;
#define FIND_PINFOLD(name) \
  whole &= !!(c->name = (__typeof__(c->name))find_symbol(library, "pinfold_" #name));
  PINFOLD_FUNCTIONS(FIND_PINFOLD)
  if (whole && c->abi_version() == PINFOLD_ABI_VERSION) return 1;
  snprintf(why, why_size, "%s is not a pinfold library of ABI %d", path, PINFOLD_ABI_VERSION);
  return 0;
}

static napi_value js_open(napi_env env, napi_callback_info info) {
  arguments a = arguments_of(env, info);
  size_t size;
  char *path = copy_string(env, a.values[0], &size);
  if (!path) return NULL;
  char why[1024] = "out of memory";
  connection *c = calloc(1, sizeof *c);
  int bound = c && bind_library(c, path, why, sizeof why);
  free(path);
  napi_value name = new_string(env, "pinfold", 7), methods = NULL;
  if (!bound || napi.create_threadsafe_function(env, a.values[1], NULL, name, 0, 1, c, finalize_wake,
                                                NULL, NULL, &c->wake) != napi_ok) {
    free(c);
    return fail(env, "ERR_DLOPEN_FAILED", why);
  }
  napi.unref_threadsafe_function(env, c->wake);
  c->owners = 1 + (napi.add_env_cleanup_hook(env, disown, c) == napi_ok);

  pinfold_status status = c->session_open(&c->session);
  if (status == PINFOLD_OK) status = c->inbox_open(c->session, &c->loop_inbox);
  if (status == PINFOLD_OK) status = c->inbox_open(c->session, &c->blocking_inbox);
  if (status == PINFOLD_OK) status = c->watch(c->loop_inbox, notify, c);
  if (status != PINFOLD_OK) return fail_with_status(env, status);

  napi.create_object(env, &methods);
#define METHOD(name) define(env, methods, #name, js_##name, c);
  METHOD(send) METHOD(take) METHOD(call) METHOD(wait) METHOD(release)
  METHOD(copy) METHOD(size) METHOD(ref) METHOD(unref) METHOD(environment)
  return methods;
}

EXPORT napi_value napi_register_module_v1(napi_env env, napi_value exports) {
  int whole = 1;
#define FIND_NAPI(name, parameters) \
  whole &= !!(napi.name = (__typeof__(napi.name))find_symbol(running_program(), "napi_" #name));
  NAPI_FUNCTIONS(FIND_NAPI)
  if (!whole) return exports;
#define FUNCTION(name) define(env, exports, #name, js_##name, NULL);
  FUNCTION(open) PROCESS_FUNCTIONS(FUNCTION)
  return exports;
}
