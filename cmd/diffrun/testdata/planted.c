// A target with the faults that the variable FAULTS names. It encodes, or with the argument "decode" it decodes.
// The files in 1bd53fa were written with it, so a fault that is here must stay as it is.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef unsigned long long number;

enum { MOST_ITEMS = 1 << 17, MOST_CODE = 1 << 24, SKIP = -1, ERROR = -2 };

static const char *faults = "";
static unsigned char code[MOST_CODE];
static long size;

static int has(const char *fault) { return strstr(faults, fault) != NULL; }

static void die(const char *words) {
    fflush(stdout);
    fprintf(stderr, "%s\n", words);
    abort();
}

static int digit(char c) { return (c & 15) + (c >> 6) * 9; }

static void put_hex(const char *hex) {
    for (; hex[0] && hex[1]; hex += 2) code[size++] = digit(hex[0]) << 4 | digit(hex[1]);
}

static void pad(number n) {
    for (; n >= 2; n -= 2) put_hex("6690");
    if (n) put_hex("90");
}

static long nop(number n) {
    static number last;
    const number before = last;
    last = n;
    if (has("assert") && n == 300) die("planted.c:39: nop: Assertion `n != 300' failed.");
    if (has("overflow") && (n == 300 || n == 301)) die("planted.c:40: nop: Assertion `room > 0' failed.");
    if (has("refuse") && n == 12) return ERROR;
    if (has("short") && n % 100 == 77) n--;
    if (has("rare") && n > 5000 && n < 6000) return put_hex("cc"), pad(n - 1), size;
    if (has("stale") && n == 7 && before == 9) n++;
    return pad(n), size;
}

static long layout(int mode, number base, char *text) {
    static struct {
        char *kind, *arg;
        long end;
        int grown;
    } items[MOST_ITEMS];
    static long labels[MOST_ITEMS];
    int count = 0, grew = 1;
    for (char *word = strtok(text, " \n"); word; word = strtok(NULL, " \n"), count++) {
        char *colon = strchr(word, ':'), kind[24];
        if (!colon || mode == 16 || count == MOST_ITEMS) return SKIP;
        *colon = 0;
        snprintf(kind, sizeof kind, " %s ", word);
        if (!strstr(" op data label jmp jne call nop align ", kind)) return SKIP;
        if (strstr(" label jmp jne call ", kind) && strtoull(colon + 1, NULL, 10) >= MOST_ITEMS) return SKIP;
        items[count].kind = word, items[count].arg = colon + 1, items[count].grown = *word == 'c';
    }
    while (grew) {
        size = grew = 0;
        for (int i = 0; i < count; i++) {
            const char *kind = items[i].kind;
            const number n = strtoull(items[i].arg, NULL, 10);
            if (size > MOST_CODE / 2) return SKIP;
            if (*kind == 'l') labels[n] = size;
            else if (*kind == 'n') pad(n);
            else if (*kind == 'a') pad(-(base + size) % n);
            else if (*kind == 'c') put_hex("e800000000");
            else if (!strcmp(kind, "jmp")) put_hex(items[i].grown ? "e900000000" : "eb00");
            else if (!strcmp(kind, "jne")) put_hex(items[i].grown ? "0f8500000000" : "7500");
            else put_hex(items[i].arg);
            items[i].end = size;
        }
        for (int i = 0; i < count; i++) {
            if (*items[i].kind != 'j' && *items[i].kind != 'c') continue;
            const long distance = labels[atoi(items[i].arg)] - items[i].end;
            const int width = items[i].grown ? 4 : 1;
            for (int n = 0; n < width; n++) code[items[i].end - width + n] = distance >> 8 * n;
            if (width == 1 && (distance < -128 || distance > 127 + has("reach"))) items[i].grown = grew = 1;
        }
    }
    return size;
}

// Gives the length of 90 or of 0F 18..1F, or 0 if it is invalid.
static int decode(int mode) {
    int n = 0, lock = 0, narrow = mode == 16;
    memset(code + size, 0, 8);
    for (; code[n] && (strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", code[n]) || (mode == 64 && code[n] >> 4 == 4)); n++) {
        lock |= code[n] == 0xf0;
        if (code[n] == 0x67) narrow = mode == 32;
    }
    if (has("endbr") && !memcmp(code, "\xf3\x0f\x1e", 3) && code[3] >> 1 == 0x7d) return 0;
    if (has("prefetch") && !memcmp(code, "\x0f\x18\x08", 3)) return 0;
    const int op = code[n++];
    if (op == 0x0f && code[n] >> 3 == 3) {
        const int mod = code[n + 1] >> 6, rm = code[n + 1] & 7, sib = !narrow && mod < 3 && rm == 4;
        const int absolute = mod == 0 && (narrow ? rm == 6 : (sib ? code[n + 2] & 7 : rm) == 5);
        if (has("disp8") && mod == 1 && code[n + 2 + sib] == 0x80) return 0;
        n += 2 + sib + (mod == 1) + (mod == 2 || absolute) * (narrow ? 2 : 4);
    } else if (op != 0x90) return SKIP;
    return (lock && !has("lock")) || n > size || n > 15 ? 0 : n;
}

static void reply(number id, long length) {
    printf("%llu %s", id, length == SKIP ? "skip" : length == ERROR ? "error no table for that" : length ? "" : "-");
    for (long i = 0; i < length; i++) {
        putchar_unlocked("0123456789abcdef"[code[i] >> 4]);
        putchar_unlocked("0123456789abcdef"[code[i] & 15]);
    }
    putchar_unlocked('\n');
}

int main(int argc, char **argv) {
    const int decodes = argc > 1 && !strcmp(argv[1], "decode");
    char *line = NULL, *rest;
    const char *named = getenv("FAULTS");
    if (named) faults = named;
    for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
        const number id = strtoull(line, &rest, 10);
        const char *op = strtok_r(rest, " ", &rest);
        const int mode = (int)strtol(rest, &rest, 10);
        size = 0;
        if (decodes && !strcmp(op, "decode")) {
            put_hex(strtok(rest, " \n"));
            const int length = decode(mode);
            if (length > 0) printf("%llu %d\n", id, length);
            else printf("%llu %s\n", id, length == SKIP ? "skip" : "invalid");
            continue;
        }
        const number first = strtoull(rest, &rest, 10);
        if (decodes) op = "none of those below";
        if (!strcmp(op, "nop")) reply(id, nop(first));
        else if (!strcmp(op, "align")) reply(id, (pad(-strtoull(rest, NULL, 10) % first), size));
        else if (!strcmp(op, "layout")) reply(id, layout(mode, first, rest));
        else reply(id, SKIP);
    }
    free(line);
    return 0;
}
