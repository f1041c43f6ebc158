// A nopdiff target that decodes, in C. Copy it, and make decode() call your decoder.
//   cc -O2 decoder.c -o decoder && diffrun check --exec ./decoder
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIP = -1, INVALID = 0 };

// Gives the length of 90, or of a NOP or hint of 0F 18..1F. It may set *meaning to " nop" or " effect".
static int decode(const unsigned char *code, int size, int mode, const char **meaning) {
    int n = 0, rex = 0, lock = 0, repeat = 0, narrow = mode == 16;
    for (; n < size; n++) {
        const int b = code[n], is_rex = mode == 64 && b >> 4 == 4;
        if (!is_rex && !(b && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", b))) break;
        rex = is_rex ? b : 0, lock |= b == 0xf0, repeat = b >> 1 == 0x79 ? b : repeat;
        if (b == 0x67) narrow = mode == 32;
    }
    const int op = code[n++]; // code has zeros after its end
    if (op == 0x0f && code[n] >> 3 == 3) {
        const int mod = code[n + 1] >> 6, rm = code[n + 1] & 7, sib = !narrow && mod < 3 && rm == 4;
        const int absolute = mod == 0 && (narrow ? rm == 6 : (sib ? code[n + 2] & 7 : rm) == 5);
        if (code[n] == 0x1f) *meaning = " nop";
        n += 2 + sib + (mod == 1) + (mod == 2 || absolute) * (narrow ? 2 : 4);
    } else if (op != 0x90) return SKIP;
    else if (repeat != 0xf3) *meaning = rex & 1 ? " effect" : " nop";
    return lock || n > size || n > 15 ? INVALID : n;
}

static int digit(char c) { return (c & 15) + (c >> 6) * 9; }

int main(void) {
    char *line = NULL, *rest;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        unsigned char code[40] = {0}; // a request has at most 31 bytes
        const char *meaning = "";
        int size = 0, length = SKIP;
        const unsigned long long id = strtoull(line, &rest, 10);
        if (strncmp(rest, " decode ", 8) == 0) {
            const int mode = (int)strtol(rest + 8, &rest, 10);
            for (rest++; size < 31 && *rest > ' '; rest += 2) code[size++] = digit(rest[0]) << 4 | digit(rest[1]);
            length = decode(code, size, mode, &meaning);
        }
        if (length > 0) printf("%llu %d%s\n", id, length, meaning);
        else printf("%llu %s\n", id, length == SKIP ? "skip" : "invalid");
    }
    free(line);
    return 0;
}
