// The floor under `diffrun diff --oracles capstone,zydis`: one call of each
// decoder for each candidate, with the input already parsed and in memory.
// Reads 15-byte candidates in binary. Prints CPU seconds, then disagreements.
#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <stdio.h>
#include <time.h>

enum { width = 15, most = 1 << 21 };
static uint8_t candidates[most][width];

int main(void) {
  size_t count = fread(candidates, width, most, stdin);
  csh handle = 0;
  ZydisDecoder decoder;
  if (cs_open(CS_ARCH_X86, CS_MODE_64, &handle) != CS_ERR_OK ||
      ZYAN_FAILED(ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64))) {
    return 1;
  }
  cs_insn *insn = cs_malloc(handle);

  size_t disagreements = 0;
  clock_t start = clock();
  for (size_t i = 0; i < count; i++) {
    const uint8_t *code = candidates[i];
    size_t rest = width;
    uint64_t length = 0; // Capstone adds the length to the address
    cs_disasm_iter(handle, &code, &rest, &length, insn);
    ZydisDecodedInstruction decoded;
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, candidates[i], width, &decoded))) {
      decoded.length = 0;
    }
    disagreements += length != decoded.length;
  }
  printf("%f %zu\n", (double)(clock() - start) / CLOCKS_PER_SEC, disagreements);
  return 0;
}
