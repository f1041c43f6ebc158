// A nopdiff target in C. Copy it, and make pad() call your encoder.
//   cc -O2 adapter.c -o adapter && diffrun check --exec ./adapter
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long long u64;

// Writes n bytes of padding for code of 16, 32 or 64 bits.
static void pad(unsigned char *code, size_t n, int mode) {
    static const char nops[][9] = {"", "\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00",
        "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00", "\x0f\x1f\x80\x00\x00\x00\x00",
        "\x0f\x1f\x84\x00\x00\x00\x00\x00"};
    const size_t longest = mode == 16 ? 2 : 8;
    for (; n > longest; code += longest, n -= longest) memcpy(code, nops[longest], longest);
    memcpy(code, nops[n], n);
}

int main(void) {
    static const char hex[] = "0123456789abcdef";
    char line[256], op[16];
    while (fgets(line, sizeof line, stdin)) {
        u64 id, n = 0, pos = 0;
        int mode;
        if (sscanf(line, "%llu %15s %d %llu %llu", &id, op, &mode, &n, &pos) < 3) continue;
        if (strcmp(op, "align") == 0) n = -pos & (n - 1); // n was the boundary
        else if (strcmp(op, "nop") != 0) { printf("%llu skip\n", id); continue; }
        unsigned char *code = malloc(n ? n : 1); // no more, so that a sanitizer sees a write past the end
        if (!code) return 1;
        pad(code, n, mode);
        printf("%llu %s", id, n == 0 ? "-" : "");
        for (size_t i = 0; i < n; i++) putchar(hex[code[i] >> 4]), putchar(hex[code[i] & 15]);
        putchar('\n');
        free(code);
    }
    return 0;
}
