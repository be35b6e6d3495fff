/* Prints what exec passes on and /proc doesn't show. */
#include <linux/keyctl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
  enum { get_mdwe = 66 };
  printf("mdwe %d\n", prctl(get_mdwe, 0L, 0L, 0L, 0L));
  printf("keyring %ld\n", syscall(SYS_keyctl, KEYCTL_GET_KEYRING_ID, KEY_SPEC_SESSION_KEYRING, 0));
  return 0;
}
