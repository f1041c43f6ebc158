// A nopdiff target for asmjit, which aligns to at most 64 bytes and has no call for n bytes of NOPs.
//   c++ -O2 asmjit.cpp -lasmjit -o asmjit && diffrun check --exec ./asmjit
#include <asmjit/x86.h>
#include <cstdio>
#include <iostream>
#include <map>
#include <sstream>
#include <string>

using namespace asmjit;

struct FirstError : ErrorHandler {
    std::string text;
    void handleError(Error, const char *message, BaseEmitter *) override {
        if (text.empty()) text = message;
    }
};

// Adds each item, or returns false at one that asmjit has no call for.
static bool assemble(x86::Assembler &a, std::istream &items) {
    std::map<std::string, Label> labels;
    const auto label = [&](const std::string &name) { return labels.count(name) ? labels[name] : labels[name] = a.newLabel(); };
    for (std::string item; items >> item;) {
        const std::string kind = item.substr(0, item.find(':')), arg = item.substr(item.find(':') + 1);
        if (kind == "op" || kind == "data")
            for (size_t i = 0; i < arg.size(); i += 2) a.db(std::stoi(arg.substr(i, 2), nullptr, 16));
        else if (kind == "label") a.bind(label(arg));
        else if (kind == "jmp") a.jmp(label(arg));
        else if (kind == "jne") a.jne(label(arg));
        else if (kind == "call") a.call(label(arg));
        else if (kind == "addr" && a.is64Bit()) a.lea(x86::rax, x86::ptr(label(arg)));
        else if (kind == "align" && std::stoul(arg) <= Globals::kMaxAlignment) a.align(AlignMode::kCode, std::stoul(arg));
        else if (kind != "lock" && kind != "unlock") return false; // it adds nothing of its own
    }
    return true;
}

int main() try {
    for (std::string line; std::getline(std::cin, line);) {
        std::string id, op, boundary;
        unsigned long long mode = 0, address = 0;
        std::stringstream in(line);
        in >> id >> op >> mode;
        if (op == "align") in >> boundary;
        in >> address;
        if (op == "align") in = std::stringstream("align:" + boundary); // a layout of one item
        FirstError error;
        CodeHolder code;
        code.init(Environment(mode == 64 ? Arch::kX64 : Arch::kX86), address);
        code.setErrorHandler(&error);
        x86::Assembler assembler(&code);
        assembler.addEncodingOptions(EncodingOptions::kOptimizedAlign); // long NOPs
        if (mode == 16 || (op != "align" && op != "layout") || !assemble(assembler, in)) {
            std::printf("%s skip\n", id.c_str());
        } else if (!error.text.empty()) {
            std::printf("%s error %s\n", id.c_str(), error.text.c_str());
        } else {
            std::printf("%s %s", id.c_str(), assembler.offset() == 0 ? "-" : "");
            for (size_t i = 0; i < assembler.offset(); i++) std::printf("%02x", assembler.bufferData()[i]);
            std::putchar('\n');
        }
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
