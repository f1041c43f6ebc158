// A nopdiff target for Xbyak, which writes code for the mode that it is compiled in.
//   c++ -O2 xbyak.cpp -o xbyak && diffrun check --exec ./xbyak
// With the argument "grow" it uses Xbyak's AutoGrow mode, which writes each reference at the end.
#include <cstdio>
#include <cstring>
#include <iostream>
#include <sstream>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>
#include <xbyak/xbyak.h>

struct Item {
    std::string kind, hex;
    unsigned long long n = 0, value = 0; // its first two numbers
    explicit Item(const std::string &text) : kind(text.substr(0, text.find(':'))) {
        if (kind == "op" || kind == "data") hex = text.substr(kind.size() + 1);
        else std::sscanf(text.c_str() + kind.size(), ":%llu:%llu", &n, &value);
    }
};

// Adds an item that Xbyak can aim at a label or at an address, or returns false.
template <class Target> static bool refer(Xbyak::CodeGenerator &code, const Item &item, Target &to) {
    const std::string_view kind = item.kind;
#define BRANCH(name) if (kind == #name) { code.name(to); return true; }
    BRANCH(jmp) BRANCH(call) BRANCH(jo) BRANCH(jno) BRANCH(jb) BRANCH(jae) BRANCH(je) BRANCH(jne) BRANCH(jbe)
    BRANCH(ja) BRANCH(js) BRANCH(jns) BRANCH(jp) BRANCH(jnp) BRANCH(jl) BRANCH(jge) BRANCH(jle) BRANCH(jg)
    if (kind == "jmp-short") code.jmp(to, code.T_SHORT);
    else if (kind == "jmp-near") code.jmp(to, code.T_NEAR);
#ifdef XBYAK64
    else if (kind == "addr") code.lea(code.rax, code.ptr[code.rip + to]);
    else if (kind == "store") code.mov(code.dword[code.rip + to], item.value);
#endif
    else return false;
    return true;
}

// In AutoGrow mode, this lets the code grow where it is.
struct InPlace : Xbyak::Allocator {
    uint8_t *start;
    explicit InPlace(uint8_t *start) : start(start) {}
    uint8_t *alloc(size_t) override { return start; }
    void free(uint8_t *) override {}
    bool useProtect() const override { return false; }
};

// Returns the reply to a layout.
static std::string assemble(size_t base, const std::vector<Item> &items, bool grow) {
    // Xbyak writes code where it will run. So it gets an address that every boundary sees
    // as the base, and each absolute address is moved by the difference.
    static uint8_t memory[5 << 20];
    uint8_t *start = memory + (base - reinterpret_cast<size_t>(memory)) % (1 << 20);
    const size_t shift = reinterpret_cast<size_t>(start) - base;
    InPlace allocator(start);
    Xbyak::CodeGenerator code(grow ? 16 : 4 << 20, grow ? Xbyak::AutoGrow : start, &allocator);
    code.setDefaultJmpNEAR(true); // Xbyak cannot make a forward jump grow
    std::unordered_map<size_t, Xbyak::Label> labels;
    std::unordered_map<size_t, const void *> outside;
    std::vector<size_t> pointers;
    for (const Item &item : items)
        if (item.kind == "extern") outside[item.n] = reinterpret_cast<const void *>(item.value + shift);
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    for (const Item &item : items) {
        const std::string_view kind = item.kind;
        const bool needsAddressNow = kind == "jmp-short" || kind == "addr" || kind == "store";
        if (grow && needsAddressNow && outside.count(item.n)) return "skip";
        if (grow && kind == "align" && item.n > 4096) return "skip"; // it promises no more than a page
        if (kind == "op" || kind == "data")
            for (size_t i = 0; i < item.hex.size(); i += 2) code.db(digit(item.hex[i]) << 4 | digit(item.hex[i + 1]));
        else if (kind == "label") code.L(labels[item.n]);
        else if (kind == "nop" || (kind == "patch" && item.n <= 9)) code.nop(item.n);
        else if (kind == "align") code.align(item.n);
        else if (kind == "extern" || kind == "lock" || kind == "unlock") continue; // it adds nothing of its own
        else if (kind == "pointer") {
            pointers.push_back(code.getSize());
            if (outside.count(item.n)) code.db(reinterpret_cast<size_t>(outside[item.n]), sizeof(size_t));
            else code.putL(labels[item.n]);
        } else if (outside.count(item.n)) {
            if (kind == "jne-near") code.jne(outside[item.n]); // which is always near
            else if (!refer(code, item, outside[item.n])) return "skip";
        } else if (kind == "jne-short") code.jne(labels[item.n], code.T_SHORT);
        else if (kind == "jne-near") code.jne(labels[item.n], code.T_NEAR);
        else if (kind == "loop") code.loop(labels[item.n]);
#ifdef XBYAK64
        else if (kind == "jcxz") code.jrcxz(labels[item.n]);
#else
        else if (kind == "jcxz") code.jecxz(labels[item.n]);
        else if (kind == "addr") {
            code.mov(code.eax, labels[item.n]);
            pointers.push_back(code.getSize() - 4);
        }
#endif
        else if (!refer(code, item, labels[item.n])) return "skip";
    }
    code.ready();
    for (size_t at : pointers) {
        size_t address = 0;
        std::memcpy(&address, start + at, sizeof address);
        address -= shift;
        std::memcpy(start + at, &address, sizeof address);
    }
    std::string hex(2 * code.getSize(), '0');
    for (size_t i = 0; i < hex.size(); i++) hex[i] = "0123456789abcdef"[start[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return hex.empty() ? "-" : hex;
}

int main(int argc, char **argv) try {
    const bool grow = argc > 1 && std::strcmp(argv[1], "grow") == 0;
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream in(line);
        std::string id, op, text;
        size_t mode = 0, base = 0;
        std::vector<Item> items;
        in >> id >> op >> mode;
        if (mode != 8 * sizeof(void *) || (op != "nop" && op != "align" && op != "layout")) {
            std::cout << id << " skip\n";
            continue;
        }
        if (op != "layout" && in >> text) items.emplace_back(op.append(":").append(text)); // a layout of one item
        for (in >> base; in >> text;) items.emplace_back(text);
        try {
            text = assemble(base, items, grow);
        } catch (const Xbyak::Error &error) {
            text = std::string("error ") + error.what();
        }
        std::cout << id << ' ' << text << '\n';
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
