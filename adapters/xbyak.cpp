// A nopdiff target for Xbyak, which writes code for the mode that it is compiled in.
//   c++ -O2 xbyak.cpp -o xbyak && diffrun check --exec ./xbyak
#include <cstdio>
#include <iostream>
#include <sstream>
#include <string>
#include <xbyak/xbyak.h>

int main() try {
    const size_t longest = 1 << 20; // no request asks for more
    Xbyak::CodeGenerator code(3 * longest, Xbyak::DontSetProtectRWE);
    for (std::string line; std::getline(std::cin, line);) {
        std::string id, op;
        unsigned long long mode = 0, n = 0, pos = 0;
        std::istringstream(line) >> id >> op >> mode >> n >> pos;
        if (mode != 8 * sizeof(void *) || (op != "nop" && op != "align")) {
            std::printf("%s skip\n", id.c_str());
            continue;
        }
        try {
            // align() goes by the address of the buffer, so start where that is pos modulo the boundary.
            const size_t start = op == "nop" ? 0 : (pos - reinterpret_cast<size_t>(code.getCode())) & (n - 1);
            code.setSize(start);
            if (op == "nop") code.nop(n);
            else code.align(n);
            std::printf("%s %s", id.c_str(), code.getSize() == start ? "-" : "");
            for (size_t i = start; i < code.getSize(); i++) std::printf("%02x", code.getCode()[i]);
            std::putchar('\n');
        } catch (const Xbyak::Error &error) {
            std::printf("%s error %s\n", id.c_str(), error.what());
        }
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
