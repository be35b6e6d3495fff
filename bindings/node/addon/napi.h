/* The part of Node-API that the addon uses. Its ABI is frozen, so declaring it
 * here lets the addon build for any system with no Node headers. The functions
 * are looked up in the running program, which may be Node, Bun, Deno or a
 * renamed executable such as Electron's. */
#ifndef PINFOLD_NAPI_H
#define PINFOLD_NAPI_H

#include <stddef.h>
#include <stdint.h>

typedef struct napi_env__ *napi_env;
typedef struct napi_value__ *napi_value;
typedef struct napi_callback_info__ *napi_callback_info;
typedef struct napi_threadsafe_function__ *napi_threadsafe_function;
typedef int napi_status;
typedef napi_value (*napi_callback)(napi_env, napi_callback_info);
typedef void (*napi_finalize)(napi_env, void *data, void *hint);
typedef void (*napi_call_js)(napi_env, napi_value function, void *context, void *data);

enum { napi_ok = 0, napi_tsfn_nonblocking = 0 };
#define NAPI_AUTO_LENGTH SIZE_MAX

#define NAPI_FUNCTIONS(X)                                                                          \
  X(add_env_cleanup_hook, (napi_env, void (*)(void *), void *))                                    \
  X(call_threadsafe_function, (napi_threadsafe_function, void *, int))                             \
  X(create_buffer, (napi_env, size_t, void **, napi_value *))                                      \
  X(create_function, (napi_env, const char *, size_t, napi_callback, void *, napi_value *))        \
  X(create_int64, (napi_env, int64_t, napi_value *))                                               \
  X(create_object, (napi_env, napi_value *))                                                       \
  X(create_string_utf8, (napi_env, const char *, size_t, napi_value *))                            \
  X(create_threadsafe_function, (napi_env, napi_value, napi_value, napi_value, size_t, size_t,     \
                                 void *, napi_finalize, void *, napi_call_js,                      \
                                 napi_threadsafe_function *))                                      \
  X(get_buffer_info, (napi_env, napi_value, void **, size_t *))                                    \
  X(get_cb_info, (napi_env, napi_callback_info, size_t *, napi_value *, napi_value *, void **))    \
  X(get_value_int64, (napi_env, napi_value, int64_t *))                                            \
  X(get_value_string_utf8, (napi_env, napi_value, char *, size_t, size_t *))                       \
  X(ref_threadsafe_function, (napi_env, napi_threadsafe_function))                                 \
  X(set_named_property, (napi_env, napi_value, const char *, napi_value))                          \
  X(throw_error, (napi_env, const char *, const char *))                                           \
  X(unref_threadsafe_function, (napi_env, napi_threadsafe_function))

#endif
