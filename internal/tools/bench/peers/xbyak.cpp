// Xbyak's nop(n) for n random in 1..LONGEST, the argument. Prints CPU seconds for one call.
#include <xbyak/xbyak.h>

#include <cstdio>
#include <ctime>
#include <random>
#include <string>
#include <vector>

int main(int argc, char **argv) try {
  const size_t longest = argc > 1 ? std::stoul(argv[1]) : 15;
  std::minstd_rand random(1);
  std::vector<size_t> lengths(1 << 16);
  for (size_t &length : lengths) {
    length = 1 + random() % longest;
  }
  const size_t calls = longest > 100 ? 1 << 17 : 1 << 23;
  Xbyak::CodeGenerator code(2 * longest + 4096, Xbyak::DontSetProtectRWE);
  const std::clock_t start = std::clock();
  for (size_t i = 0; i < calls; i++) {
    code.setSize(0);
    code.nop(lengths[i % (1 << 16)]);
    __asm__ volatile("" : : "r"(code.getCode()) : "memory");
  }
  std::printf("%g\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / static_cast<double>(calls));
  return 0;
} catch (...) {
  return 1;
}
