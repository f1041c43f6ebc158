// The plain way to ask the CPU: for each instruction set the registers of a
// traced child, step it, and read them back. Prints wall seconds for one.
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { rounds = 30000 };

__attribute__((naked)) static void long_nop(void) { __asm__(".byte 0x0f, 0x1f, 0x00; ud2"); }

int main(void) {
  pid_t traced = fork();
  if (traced == 0) {
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    raise(SIGSTOP);
    _exit(0);
  }
  struct user_regs_struct start;
  if (traced < 0 || waitpid(traced, NULL, 0) < 0 || ptrace(PTRACE_GETREGS, traced, NULL, &start) < 0) {
    return 1;
  }
  start.rip = (size_t)long_nop;
  start.orig_rax = ~0ULL; // no system call to restart

  struct timespec from, to;
  int done = 0;
  clock_gettime(CLOCK_MONOTONIC, &from);
  for (; done < rounds; done++) {
    struct user_regs_struct end;
    if (ptrace(PTRACE_SETREGS, traced, NULL, &start) < 0 || ptrace(PTRACE_SINGLESTEP, traced, NULL, NULL) < 0 ||
        waitpid(traced, NULL, 0) < 0 || ptrace(PTRACE_GETREGS, traced, NULL, &end) < 0 || end.rip != start.rip + 3) {
      break;
    }
  }
  clock_gettime(CLOCK_MONOTONIC, &to);
  kill(traced, SIGKILL);
  printf("%g\n", ((double)(to.tv_sec - from.tv_sec) + (double)(to.tv_nsec - from.tv_nsec) / 1e9) / rounds);
  return done != rounds;
}
