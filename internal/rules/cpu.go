package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A CPU is the oldest processor that must run the code. The zero value asks nothing.
type CPU struct {
	Name         string
	noLongNop    bool // nor any of 0F 18..1E
	fastPrefixes int  // how many prefixes it decodes at full speed; 0 for any number
}

// cpus follows LLVM's X86 tuning: the names that it pads with 90 alone, and
// the longest NOP that it gives the others (10 bytes have 2 prefixes, 11 have 3).
// It differs on i686, which here is the Pentium Pro. LLVM and GNU as avoid 0F 1F
// under that name, for the sake of the clones, which here have their own names.
var cpus = []struct {
	names string
	CPU
}{
	{"i386 i486 i586 pentium pentium-mmx k6 k6-2 k6-3 c3 c3-2 geode winchip-c6 winchip2 lakemont quark crusoe", CPU{noLongNop: true}},
	{"i686 pentiumpro pentium2 pentium3 pentium-m pentium4 core2 nehalem westmere atom silvermont goldmont tremont athlon k8 amdfam10 x86-64", CPU{fastPrefixes: 3}},
	{"bdver1 bdver2 bdver3 bdver4", CPU{fastPrefixes: 3}},
	{"sandybridge haswell skylake icelake icelake-client icelake-server alderlake gracemont btver1 btver2 znver1 znver2 znver3 znver4 znver5 x86-64-v2 x86-64-v3 x86-64-v4", CPU{}},
}

// CPUNames lists the names that ParseCPU knows.
func CPUNames() []string {
	var names []string
	for _, group := range cpus {
		names = append(names, strings.Fields(group.names)...)
	}
	return names
}

// ParseCPU finds a CPU by the name that GCC and LLVM give it. The empty name asks nothing.
func ParseCPU(name string) (CPU, error) {
	if name == "" {
		return CPU{}, nil
	}
	lower := strings.ToLower(name)
	for _, group := range cpus {
		if slices.Contains(strings.Fields(group.names), lower) {
			cpu := group.CPU
			cpu.Name = lower
			return cpu, nil
		}
	}
	return CPU{}, fmt.Errorf("unknown CPU %q: choose from %s", name, strings.Join(CPUNames(), ", "))
}

// Lacks reports whether a padding instruction or hint does not exist on the
// CPU. No CPU that has 64-bit mode lacks any, so such code is not held to it.
func (c CPU) Lacks(inst *model.Inst) bool {
	if !c.noLongNop || inst.Mode == oracle.Mode64 {
		return false
	}
	// 0F 0D is 3DNow!'s prefetch, which some of these CPUs have.
	family := inst.Family()
	return family == model.LongNop || family == model.HintSpace && inst.Opcode != 0x0d
}

var cpuSupport = instructionRule{CPUSupport, func(s *step) (cause, why string) {
	if !s.cpu.Lacks(s.Inst) {
		return "", ""
	}
	return "", "is no instruction on the CPU " + s.cpu.Name
}}
