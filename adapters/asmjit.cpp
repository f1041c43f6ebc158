// A nopdiff target for asmjit, which aligns to at most 64 bytes and has no call for n bytes of NOPs.
//   c++ -O2 asmjit.cpp -lasmjit -o asmjit && diffrun check --exec ./asmjit
#include <algorithm>
#include <asmjit/x86.h>
#include <cstdio>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

using namespace asmjit;

#if ASMJIT_LIBRARY_VERSION < 0x011200 // the names before release 1.18
#define Out(variable) &(variable)
#define add_encoding_options addEncodingOptions
#define address_table_section addressTableSection
#define buffer_size bufferSize
#define current_section currentSection
#define embed_label embedLabel
#define embed_label_delta embedLabelDelta
#define error_as_string errorAsString
#define new_label newLabel
#define new_section newSection
#define relocate_to_base relocateToBase
#define resolve_cross_section_fixups resolveUnresolvedLinks
#define set_alignment setAlignment
#define string_to_inst_id stringToInstId
#define text_section textSection
#endif

struct Item {
    std::string kind, hex;
    unsigned long long n = 0, second = 0, third = 0;
    explicit Item(const std::string &text) : kind(text.substr(0, text.find(':'))) {
        if (kind == "op" || kind == "data") hex = text.substr(kind.size() + 1);
        else std::sscanf(text.c_str() + kind.size(), ":%llu:%llu:%llu", &n, &second, &third);
    }
};

static void check(Error error) {
    if (error != Error{}) throw std::runtime_error(DebugUtils::error_as_string(error));
}

// Adds the items, or returns false at one that asmjit has no call for.
static bool add(CodeHolder &code, const std::vector<Item> &items) {
    x86::Assembler a(&code);
    a.add_encoding_options(EncodingOptions::kOptimizedAlign); // long NOPs
    const bool wide = code.arch() == Arch::kX64;
    std::unordered_map<uint64_t, Label> labels;
    std::unordered_map<uint64_t, uint64_t> outside;
    std::unordered_map<uint64_t, Section *> sections = {{0, code.text_section()}};
    for (const Item &item : items) {
        if (item.kind == "label") labels[item.n] = a.new_label();
        if (item.kind == "extern") outside[item.n] = item.second;
    }
    const auto memory = [&](uint64_t n) {
        return !outside.count(n) ? x86::dword_ptr(labels[n]) : wide ? x86::dword_ptr_rel(outside[n]) : x86::dword_ptr(outside[n]);
    };
    const auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    for (const Item &item : items) {
        const std::string &kind = item.kind;
        if (kind == "op" || kind == "data") {
            std::string bytes;
            for (size_t i = 0; i < item.hex.size(); i += 2) bytes += char(digit(item.hex[i]) << 4 | digit(item.hex[i + 1]));
            check(a.embed(bytes.data(), bytes.size()));
        } else if (kind == "label") check(a.bind(labels[item.n]));
        else if (kind == "addr") check(a.lea(a.zax(), memory(item.n)));
        else if (kind == "store") check(a.mov(memory(item.n), item.second));
        else if (kind == "pointer") check(outside.count(item.n) ? a.embed(&outside[item.n], wide ? 8 : 4) : a.embed_label(labels[item.n]));
        else if (kind == "delta" && !outside.count(item.second) && !outside.count(item.third))
            check(a.embed_label_delta(labels[item.second], labels[item.third], item.n));
        else if ((kind == "align" || kind == "trap" || (kind == "align-fill" && item.second == 0)) && item.n <= Globals::kMaxAlignment) {
            a.current_section()->set_alignment(std::max<uint32_t>(a.current_section()->alignment(), item.n));
            check(a.align(kind == "align" ? AlignMode::kCode : kind == "trap" ? AlignMode::kData : AlignMode::kZero, item.n));
        } else if (kind == "section") {
            if (!sections[item.n]) check(code.new_section(Out(sections[item.n]), "", 0, SectionFlags::kNone, 1, int32_t(item.n)));
            check(a.section(sections[item.n]));
        } else if ((kind[0] == 'j' && kind != "jcc") || kind == "call" || kind == "loop") {
            const std::string name = kind == "jcxz" ? "jecxz" : kind.substr(0, kind.find('-'));
            if (kind == name + "-short") a.short_();
            if (kind == name + "-near") a.long_();
            const InstId id = InstAPI::string_to_inst_id(code.arch(), name.data(), name.size());
            check(outside.count(item.n) ? a.emit(id, outside[item.n]) : a.emit(id, labels[item.n]));
        } else if (kind != "extern" && kind != "lock" && kind != "unlock") return false; // it adds nothing of its own
    }
    return true;
}

static bool isPinned(const Item &item) { return item.kind.rfind("jmp-", 0) == 0; }

// Returns the reply to a layout.
static std::string assemble(int mode, uint64_t base, const std::vector<Item> &items) {
    CodeHolder code;
    check(code.init(Environment(mode == 64 ? Arch::kX64 : Arch::kX86), base));
    if (base == Globals::kNoBaseAddress || !add(code, items)) return "skip";
    check(code.flatten());
    check(code.resolve_cross_section_fixups());
    check(code.relocate_to_base(base));
    std::string hex;
    for (const Section *section : code.sections()) {
        if (section->buffer_size() == 0 && section->offset() % std::max(1U, section->alignment())) return "skip"; // asmjit does not align an empty section
        if (section->buffer_size() == 0) continue;
        if (section == code.address_table_section() && std::any_of(items.begin(), items.end(), isPinned)) return "skip"; // it cannot pin a far jump
        hex.resize(std::max<size_t>(hex.size(), 2 * (section->offset() + section->buffer_size())), '0');
        for (size_t i = 0; i < 2 * section->buffer_size(); i++)
            hex[2 * section->offset() + i] = "0123456789abcdef"[section->data()[i / 2] >> (i % 2 ? 0 : 4) & 15];
    }
    return hex.empty() ? "-" : hex;
}

int main() try {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream in(line);
        std::string id, op, text;
        int mode = 0;
        uint64_t base = 0;
        std::vector<Item> items;
        in >> id >> op >> mode;
        if (mode == 16 || (op != "align" && op != "trap" && op != "layout")) {
            std::cout << id << " skip\n";
            continue;
        }
        if (op != "layout" && in >> text) items.emplace_back(op.append(":").append(text)); // a layout of one item
        for (in >> base; in >> text;) items.emplace_back(text);
        try {
            text = assemble(mode, base, items);
        } catch (const std::runtime_error &error) {
            text = std::string("error ") + error.what();
        }
        std::cout << id << ' ' << text << '\n';
    }
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
