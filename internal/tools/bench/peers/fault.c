// The least that it costs to see an instruction fault: its signal, and nothing
// else. Prints CPU seconds for one.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>

enum { rounds = 50000 };

static sigjmp_buf next;

static void on_fault(int number) { siglongjmp(next, number); }

int main(void) {
  struct sigaction action = {.sa_handler = on_fault, .sa_flags = SA_NODEFER};
  if (sigaction(SIGILL, &action, NULL) < 0) {
    return 1;
  }
  for (volatile int round = 0; round < rounds; round++) {
    if (sigsetjmp(next, 0) == 0) {
      __asm__ volatile(".byte 0xf0, 0x90");
    }
  }
  printf("%g\n", (double)clock() / CLOCKS_PER_SEC / rounds);
  return 0;
}
