// A nopdiff target for asmjit, which aligns to at most 64 bytes and has no call for n bytes of NOPs.
//   c++ -O2 asmjit.cpp -lasmjit -o asmjit && diffrun check --exec ./asmjit
#include <asmjit/x86.h>
#include <cstdio>
#include <iostream>
#include <sstream>
#include <string>

using namespace asmjit;

int main() {
    for (std::string line; std::getline(std::cin, line);) {
        std::string id, op;
        unsigned long long mode = 0, boundary = 0, pos = 0;
        std::istringstream(line) >> id >> op >> mode >> boundary >> pos;
        if (op != "align" || mode == 16 || boundary > Globals::kMaxAlignment) {
            std::printf("%s skip\n", id.c_str());
            continue;
        }
        CodeHolder code;
        code.init(Environment(mode == 64 ? Arch::kX64 : Arch::kX86));
        x86::Assembler assembler(&code);
        assembler.addEncodingOptions(EncodingOptions::kOptimizedAlign); // long NOPs
        const size_t start = pos % boundary;
        for (size_t i = 0; i < start; i++) assembler.int3();
        if (Error error = assembler.align(AlignMode::kCode, boundary)) {
            std::printf("%s error %s\n", id.c_str(), DebugUtils::errorAsString(error));
            continue;
        }
        std::printf("%s %s", id.c_str(), assembler.offset() == start ? "-" : "");
        for (size_t i = start; i < assembler.offset(); i++) std::printf("%02x", assembler.bufferData()[i]);
        std::putchar('\n');
    }
}
