/* Carries frames between the harness, on the loopback port in argv[1], and
 * libpinfold. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pinfold.h"

static pinfold_inbox inbox;
static int harness;

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "c driver: %s failed\n", what);
    exit(1);
  }
}

/* The lengths are little-endian, as every supported processor is. */
static void *pass_replies(void *unused) {
  FILE *out = fdopen(fcntl(harness, F_DUPFD_CLOEXEC, 0), "w");
  pinfold_reply reply;
  while (pinfold_receive(inbox, -1, &reply) == PINFOLD_OK) {
    require(strlen(reply.json) == reply.json_len && reply.body[reply.body_len] == 0, "the closing NUL");
    uint32_t lengths[2] = {(uint32_t)reply.json_len, (uint32_t)reply.body_len};
    fwrite(lengths, sizeof lengths, 1, out);
    fwrite(reply.json, 1, reply.json_len, out);
    fwrite(reply.body, 1, reply.body_len, out);
    fflush(out);
    pinfold_free(&reply);
  }
  return unused;
}

int main(int argc, char **argv) {
  require(argc == 2 && pinfold_abi_version() == PINFOLD_ABI_VERSION, "the version check");
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)atoi(argv[1]))};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  harness = socket(AF_INET, SOCK_STREAM, 0);
  require(connect(harness, (struct sockaddr *)&address, sizeof address) == 0, "connect");
  setsockopt(harness, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));

  pinfold_session session;
  require(pinfold_session_open(&session) == PINFOLD_OK, "pinfold_session_open");
  require(pinfold_inbox_open(session, &inbox) == PINFOLD_OK, "pinfold_inbox_open");
  pthread_t replier;
  require(pthread_create(&replier, NULL, pass_replies, NULL) == 0, "pthread_create");

  FILE *in = fdopen(harness, "r");
  uint32_t lengths[2];
  while (fread(lengths, sizeof lengths, 1, in) == 1) {
    size_t size = (size_t)lengths[0] + lengths[1];
    char *request = malloc(size);
    require(request != NULL && fread(request, 1, size, in) == size, "reading a request");
    require(pinfold_send(inbox, request, lengths[0], (uint8_t *)request + lengths[0], lengths[1]) == PINFOLD_OK,
            "pinfold_send");
    /* The library has only borrowed it. */
    memset(request, 0xff, size);
    free(request);
  }

  require(pinfold_session_close(session) == PINFOLD_OK, "pinfold_session_close");
  pthread_join(replier, NULL);
  return 0;
}
