/* Forks until the system refuses, writes the file in argv[1], and then takes
 * each place that becomes free. It makes at most 200 children, none of which
 * forks, and all end within 50 s. */
#include <fcntl.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
  time_t end = time(NULL) + 25;
  int told = 0;
  signal(SIGTERM, SIG_IGN);
  for (int children = 0; argc == 2 && children < 200 && time(NULL) < end;) {
    pid_t child = fork();
    if (child == 0) {
      setsid();
      sleep(25);
      return 0;
    }
    if (child > 0) {
      children++;
    } else if (!told) {
      told = write(open(argv[1], O_WRONLY | O_CREAT, 0644), "x", 1) == 1;
    } else {
      usleep(500);
    }
  }
  return 0;
}
