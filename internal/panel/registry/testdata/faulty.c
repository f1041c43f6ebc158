// A stand-in for Capstone that takes every first byte for a whole instruction,
// except that some first bytes make it fail.
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
  unsigned id;
  uint64_t address;
  uint16_t size;
  uint8_t bytes[16];
  char mnemonic[32], op_str[160];
} cs_insn;

#ifndef MAJOR
#define MAJOR 4
#endif

unsigned cs_version(int *major, int *minor) {
#ifdef ABORT_ON_LOAD
  abort();
#endif
  *major = MAJOR, *minor = 0;
  return MAJOR << 8;
}

int cs_open(int arch, int mode, size_t *handle) { return *handle = 1, 0; }
int cs_close(size_t *handle) { return 0; }
const char *cs_insn_name(size_t handle, unsigned id) { return "nop"; }

bool cs_disasm_iter(size_t handle, const uint8_t **code, size_t *size, uint64_t *address, cs_insn *insn) {
  if (*size == 0) return false;
  switch (**code) {
  case 0xd0: *(volatile int *)0 = 0; // NOLINT(clang-analyzer-core.NullDereference): the crash under test
  case 0xd1: fputs("assertion failed\n", stderr), abort();
  case 0xd2: exit(0);
  case 0xd3: for (;;) {}
  case 0xd4: // Once, both we and our parent stand still, as on a stalled machine.
    if (remove(getenv("STALL_ONCE")) == 0) kill(getppid(), SIGSTOP), usleep(600000), kill(getppid(), SIGCONT);
  }
  insn->id = insn->size = 1;
  strcpy(insn->mnemonic, "nop");
  return true;
}
