/* The loop of the workers in C. */
#include <stdio.h>
#include <time.h>

static double now_ms(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1e3 + t.tv_nsec / 1e6;
}

/* Warms up, and then prints each run's milliseconds and how much it read, which
 * is negative after a failure. */
static int time_runs(int runs, long (*run_once)(void)) {
  enum { warm_up_ms = 250 };
  for (double start = now_ms(); now_ms() - start < warm_up_ms;) {
    if (run_once() < 0) return 1;
  }
  for (int run = 0; run < runs; run++) {
    double start = now_ms();
    long count = run_once();
    if (count < 0) return 1;
    printf("%f %ld\n", now_ms() - start, count);
  }
  return 0;
}
