/* The SDK for pinfold plugins written in C. It needs no C library.
 *
 * Include it in one file, and list the tools there with PINFOLD_PLUGIN. Memory
 * that it hands out lasts until the next call begins.
 */
#ifndef PINFOLD_PLUGIN_H
#define PINFOLD_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#define PINFOLD_IMPORT(name) __attribute__((import_module("pinfold_v1"), import_name(#name)))
#define PINFOLD_EXPORT(name) __attribute__((export_name(#name)))

PINFOLD_IMPORT(request)
uint64_t pinfold_host_request(const char *json, size_t json_size, const char *body, size_t body_size);
PINFOLD_IMPORT(read) void pinfold_host_read(char *first, char *second);
PINFOLD_IMPORT(answer) void pinfold_host_answer(const char *data, size_t size);

/* Bytes with a length. Null data means that there is no such value. */
typedef struct {
  const char *data;
  size_t size;
} pinfold_text;

#define PINFOLD_TEXT(literal) ((pinfold_text){literal, sizeof(literal) - 1})

typedef enum { PINFOLD_DONE, PINFOLD_FAILED, PINFOLD_BAD_ARGUMENTS, PINFOLD_DENIED } pinfold_status;

typedef struct {
  const char *name, *description, *input_schema;
  /* Ends with pinfold_answer or pinfold_pass_error. */
  pinfold_status (*call)(pinfold_text arguments);
} pinfold_tool;

static inline pinfold_text pinfold_string(const char *string) {
  size_t size = 0;
  while (string[size]) size++;
  return (pinfold_text){string, size};
}

static inline int pinfold_equal(pinfold_text text, const char *string) {
  size_t i = 0;
  while (i < text.size && string[i] && text.data[i] == string[i]) i++;
  return i == text.size && !string[i];
}

/* Memory. The arena is the SDK's own pages, so malloc may be used beside it. */

static char *pinfold_arena_start, *pinfold_arena_next, *pinfold_arena_end;

static inline char *pinfold_allocate(size_t size) {
  enum { page = 65536 };
  if (!pinfold_arena_start || size > (size_t)(pinfold_arena_end - pinfold_arena_next)) {
    size_t pages = size / page + 1, first = __builtin_wasm_memory_grow(0, pages);
    if (first == (size_t)-1) __builtin_trap();
    char *fresh = (char *)(first * page);
    if (fresh != pinfold_arena_end) pinfold_arena_start = pinfold_arena_next = fresh;
    pinfold_arena_end = fresh + pages * page;
  }
  pinfold_arena_next += size;
  return pinfold_arena_next - size;
}

/* Writing JSON. A builder starts as {0}. */

typedef struct {
  char *data;
  size_t size, capacity;
} pinfold_builder;

static inline pinfold_text pinfold_built(const pinfold_builder *b) { return (pinfold_text){b->data, b->size}; }

/* Appends text as it is. */
static inline void pinfold_put(pinfold_builder *b, pinfold_text text) {
  if (text.size > b->capacity - b->size) {
    b->capacity = 2 * (b->size + text.size) + 256;
    b->data = __builtin_memcpy(pinfold_allocate(b->capacity), b->data, b->size);
  }
  __builtin_memcpy(b->data + b->size, text.data, text.size);
  b->size += text.size;
}

/* Appends UTF-8 text as a JSON string. */
static inline void pinfold_put_quoted(pinfold_builder *b, pinfold_text text) {
  size_t plain = 0;
  pinfold_put(b, PINFOLD_TEXT("\""));
  for (size_t i = 0; i < text.size; i++) {
    unsigned char c = (unsigned char)text.data[i];
    if (c >= ' ' && c != '"' && c != '\\') continue;
    char escape[] = {'\\', 'u', '0', '0', (char)('0' + c / 16), "0123456789abcdef"[c % 16]};
    pinfold_put(b, (pinfold_text){text.data + plain, i - plain});
    pinfold_put(b, (pinfold_text){escape, sizeof escape});
    plain = i + 1;
  }
  pinfold_put(b, (pinfold_text){text.data + plain, text.size - plain});
  pinfold_put(b, PINFOLD_TEXT("\""));
}

static inline void pinfold_put_number(pinfold_builder *b, uint64_t number) {
  if (number >= 10) pinfold_put_number(b, number / 10);
  pinfold_put(b, (pinfold_text){&"0123456789"[number % 10], 1});
}

/* Reading JSON, which the host has checked and made compact. */

static inline const char *pinfold_skip_value(const char *at) {
  for (int depth = 0;; at++) {
    if (*at == '"') {
      while (*++at != '"') at += *at == '\\';
    } else if (*at == '{' || *at == '[') {
      depth++;
    } else if (depth == 0 && (*at == ',' || *at == ':' || *at == '}' || *at == ']')) {
      return at;
    } else if (*at == '}' || *at == ']') {
      depth--;
    }
  }
}

/* Returns the JSON of an object's member. A string keeps its quotes, so it can
 * go into a request as it is. */
static inline pinfold_text pinfold_member(pinfold_text object, const char *name) {
  if (object.size > 2 && object.data[0] == '{') {
    for (const char *at = object.data; *at != '}';) {
      const char *key = at + 1, *value = pinfold_skip_value(key) + 1;
      at = pinfold_skip_value(value);
      if (pinfold_equal((pinfold_text){key + 1, (size_t)(value - key) - 3}, name))
        return (pinfold_text){value, (size_t)(at - value)};
    }
  }
  return (pinfold_text){0};
}

/* Returns the whole number at the start of text, after any blanks. */
static inline uint64_t pinfold_number(pinfold_text text) {
  uint64_t number = 0;
  size_t i = 0;
  while (i < text.size && text.data[i] == ' ') i++;
  for (; i < text.size && text.data[i] >= '0' && text.data[i] <= '9'; i++)
    number = number * 10 + (uint64_t)(text.data[i] - '0');
  return number;
}

/* Returns what a JSON string says. The host escapes nothing above U+001F but
 * the quote and the backslash. */
static inline pinfold_text pinfold_unquote(pinfold_text string) {
  if (string.size < 2 || string.data[0] != '"') return (pinfold_text){0};
  char *text = pinfold_allocate(string.size);
  size_t size = 0;
  for (const char *at = string.data + 1; *at != '"'; at++) {
    char c = *at;
    if (c == '\\') {
      switch (c = *++at) {
      case 'b': c = '\b'; break;
      case 'f': c = '\f'; break;
      case 'n': c = '\n'; break;
      case 'r': c = '\r'; break;
      case 't': c = '\t'; break;
      case 'u':
        at += 4;
        c = (char)((at[-1] - '0') * 16 + (*at <= '9' ? *at - '0' : *at - 'a' + 10));
      }
    }
    text[size++] = c;
  }
  return (pinfold_text){text, size};
}

/* Requests. */

typedef struct {
  /* One of ok and error is a JSON object. */
  pinfold_text ok, error, body;
  /* The handle of what the request made. */
  uint64_t id;
} pinfold_reply;

/* Sends a request and waits for its reply. members is its JSON other than id,
 * without the braces: "op":"run","spec":{...} */
static inline pinfold_reply pinfold_request(pinfold_text members, pinfold_text body) {
  static uint64_t last_id;
  pinfold_builder request = {0};
  pinfold_put(&request, PINFOLD_TEXT("{\"id\":"));
  pinfold_put_number(&request, ++last_id);
  pinfold_put(&request, PINFOLD_TEXT(","));
  pinfold_put(&request, members);
  pinfold_put(&request, PINFOLD_TEXT("}"));

  uint64_t sizes = pinfold_host_request(request.data, request.size, body.data, body.size);
  size_t json_size = (size_t)(sizes >> 32), body_size = (size_t)sizes;
  char *both = pinfold_allocate(json_size + body_size);
  pinfold_host_read(both, both + json_size);
  pinfold_text json = {both, json_size};
  return (pinfold_reply){
      pinfold_member(json, "ok"), pinfold_member(json, "error"), {both + json_size, body_size}, last_id};
}

/* The output in a reply that holds a result. */
static inline pinfold_text pinfold_stdout(pinfold_reply result) {
  return (pinfold_text){result.body.data, (size_t)pinfold_number(pinfold_member(result.ok, "stdout_size"))};
}

static inline pinfold_text pinfold_stderr(pinfold_reply result) {
  return (pinfold_text){result.body.data + pinfold_stdout(result).size,
                        (size_t)pinfold_number(pinfold_member(result.ok, "stderr_size"))};
}

/* Answers with JSON if status is PINFOLD_DONE, and otherwise with a message. */
static inline pinfold_status pinfold_answer(pinfold_status status, pinfold_text text) {
  pinfold_host_answer(text.data, text.size);
  return status;
}

/* Fails the call with a reply's error. */
static inline pinfold_status pinfold_pass_error(pinfold_reply reply) {
  int denied = pinfold_equal(pinfold_member(reply.error, "kind"), "\"denied\"");
  return pinfold_answer(denied ? PINFOLD_DENIED : PINFOLD_FAILED,
                        pinfold_unquote(pinfold_member(reply.error, "message")));
}

/* The exports. */

static inline pinfold_status pinfold_describe_tools(const pinfold_tool *tools, size_t count, int concurrent) {
  pinfold_builder json = {0};
  pinfold_put(&json, pinfold_string(concurrent ? "{\"concurrent\":true,\"tools\":[" : "{\"tools\":["));
  for (size_t i = 0; i < count; i++) {
    pinfold_put(&json, pinfold_string(i ? ",{\"name\":" : "{\"name\":"));
    pinfold_put_quoted(&json, pinfold_string(tools[i].name));
    pinfold_put(&json, PINFOLD_TEXT(",\"description\":"));
    pinfold_put_quoted(&json, pinfold_string(tools[i].description));
    pinfold_put(&json, PINFOLD_TEXT(",\"input_schema\":"));
    pinfold_put(&json, pinfold_string(tools[i].input_schema));
    pinfold_put(&json, PINFOLD_TEXT("}"));
  }
  pinfold_put(&json, PINFOLD_TEXT("]}"));
  return pinfold_answer(PINFOLD_DONE, pinfold_built(&json));
}

static inline pinfold_status pinfold_call_tool(const pinfold_tool *tools, size_t count, size_t name_size,
                                               size_t arguments_size) {
  pinfold_arena_next = pinfold_arena_start;
  char *name = pinfold_allocate(name_size + arguments_size), *arguments = name + name_size;
  pinfold_host_read(name, arguments);
  for (size_t i = 0; i < count; i++)
    if (pinfold_equal((pinfold_text){name, name_size}, tools[i].name))
      return tools[i].call((pinfold_text){arguments, arguments_size});
  return pinfold_answer(PINFOLD_FAILED, PINFOLD_TEXT("no such tool"));
}

/* tools is an array of pinfold_tool. concurrent says that none keeps state for
 * a later call, so that calls may run side by side. */
#define PINFOLD_PLUGIN(tools, concurrent)                                                     \
  PINFOLD_EXPORT(pinfold_abi_version) int pinfold_export_abi_version(void) { return 1; }      \
  PINFOLD_EXPORT(pinfold_describe) pinfold_status pinfold_export_describe(void) {             \
    return pinfold_describe_tools(tools, sizeof(tools) / sizeof *(tools), concurrent);        \
  }                                                                                           \
  PINFOLD_EXPORT(pinfold_call) pinfold_status pinfold_export_call(size_t name, size_t size) { \
    return pinfold_call_tool(tools, sizeof(tools) / sizeof *(tools), name, size);             \
  }

#endif
