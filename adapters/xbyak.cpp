// A nopdiff target for Xbyak, which writes code for the mode that it is compiled in.
//   c++ -O2 xbyak.cpp -o xbyak && diffrun check --exec ./xbyak
#include <cstdio>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>
#include <xbyak/xbyak.h>

// Adds each item, or returns false at one that Xbyak has no call for.
static bool assemble(Xbyak::CodeGenerator &code, std::istream &items) {
    std::map<std::string, Xbyak::Label> labels;
    code.setDefaultJmpNEAR(true); // Xbyak cannot make a forward jump grow
    for (std::string item; items >> item;) {
        const std::string kind = item.substr(0, item.find(':')), arg = item.substr(item.find(':') + 1);
        if (kind == "op" || kind == "data")
            for (size_t i = 0; i < arg.size(); i += 2) code.db(std::stoi(arg.substr(i, 2), nullptr, 16));
        else if (kind == "label") code.L(labels[arg]);
        else if (kind == "jmp") code.jmp(labels[arg]);
        else if (kind == "jne") code.jne(labels[arg]);
        else if (kind == "call") code.call(labels[arg]);
#ifdef XBYAK64
        else if (kind == "addr") code.lea(code.rax, code.ptr[code.rip + labels[arg]]);
#endif
        else if (kind == "nop" || (kind == "patch" && std::stoul(arg) <= 9)) code.nop(std::stoul(arg));
        else if (kind == "align") code.align(std::stoul(arg));
        else if (kind != "lock" && kind != "unlock") return false; // it adds nothing of its own
    }
    return true;
}

int main() try {
    const size_t most = 1 << 20; // no request has more bytes, or a larger boundary
    std::vector<uint8_t> memory(2 * most);
    for (std::string line; std::getline(std::cin, line);) {
        std::string id, op, n;
        unsigned long long mode = 0, address = 0;
        std::stringstream in(line);
        in >> id >> op >> mode;
        const bool oneItem = op == "nop" || op == "align";
        if (oneItem) in >> n;
        in >> address;
        if (oneItem) in = std::stringstream(op.append(":").append(n));
        // Xbyak writes code where it will run, so start at an address that every boundary sees as the one asked for.
        Xbyak::CodeGenerator code(most, &memory[(address - reinterpret_cast<size_t>(memory.data())) % most]);
        try {
            if (mode != 8 * sizeof(void *) || (!oneItem && op != "layout") || !assemble(code, in)) {
                std::printf("%s skip\n", id.c_str());
                continue;
            }
            std::printf("%s %s", id.c_str(), code.getSize() == 0 ? "-" : "");
            for (size_t i = 0; i < code.getSize(); i++) std::printf("%02x", code.getCode()[i]);
            std::putchar('\n');
        } catch (const Xbyak::Error &error) {
            std::printf("%s error %s\n", id.c_str(), error.what());
        }
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
