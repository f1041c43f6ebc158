package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// A CPU is the oldest processor that must run the code. The zero value is any without APX.
type CPU struct {
	Name         string
	lacks        features
	hasAPX       bool // the one feature that is not assumed
	fastPrefixes int  // how many prefixes it decodes at full speed; 0 for any number
}

// features are what a CPU runs without a fault, whether or not it acts on it.
type features uint8

const (
	sizePrefixes features = 1 << iota // 66 and 67
	reservedNops                      // all of 0F 18..1F: the long NOP, ENDBR and the other hints
	ssePrefetch                       // 0F 18 /0../3, which some CPUs have without the rest
	prefetchW                         // 0F 0D
	longMode
	apx // the REX2 prefix

	p6     = sizePrefixes | reservedNops | ssePrefetch
	modern = p6 | prefetchW | longMode
)

// cpus has each name that GNU as 2.46, GCC 16 and LLVM 23 take for -march or
// -mtune. 0F 1F is where as assembles `nopl` or LLVM pads with it, and the
// prefetches are where as takes them or a compiler defines __SSE__, __3dNOW__,
// __3dNOW_A__ or __PRFCHW__. Two things run as NOPs though no tool would emit
// them: every hint wherever 0F 1F runs, and 0F 0D on every 64-bit CPU after the
// first Pentium 4s. The prefixes are those of LLVM's longest NOP for the name.
var cpus = []struct {
	has          features
	fastPrefixes int
	names        string
}{
	{0, 3, "i8086 i186 i286"},
	{sizePrefixes, 3, `i386 i486 i586 i686 generic generic32 pentium pentium-mmx pentium_mmx lakemont quark iamcu
		k6 winchip-c6 crusoe`},
	{sizePrefixes | prefetchW, 3, "k6-2 k6_2 k6-3 winchip2 c3 samuel-2"},
	{sizePrefixes | ssePrefetch, 3, "c3-2 nehemiah c7 esther"},
	{sizePrefixes | ssePrefetch | prefetchW, 3, "geode"},
	{p6, 3, `pentiumpro pentium_pro pentium2 pentiumii pentium_ii pentium3 pentium3m pentiumiii pentium_iii
		pentium_iii_no_xmm_regs pentium-m pentium_m pentium4 pentium4m pentium_4 pentium_4_sse3 prescott yonah core`},
	{p6 | prefetchW, 3, "athlon athlon-tbird athlon-4 athlon-xp athlon-mp"},
	{p6 | longMode, 3, "nocona x86-64 generic64"}, // The generic names stand for every 64-bit CPU, the first ones too.,
	{modern, 3, `core2 core_2_duo_ssse3 core_2_duo_sse4_1 penryn nehalem corei7 core_i7_sse4_2 westmere
		core_aes_pclmulqdq atom bonnell silvermont slm atom_sse4_2 atom_sse4_2_movbe goldmont goldmont-plus goldmont_plus
		tremont knl knm mic_avx512 k8 k8-sse3 opteron opteron-sse3 athlon64 athlon64-sse3 athlon-fx amdfam10 barcelona
		bdver1 bdver2 bdver3 bdver4`},
	{modern, 0, `x86-64-v2 x86-64-v3 x86-64-v4 native intel sandybridge corei7-avx core_2nd_gen_avx ivybridge core-avx-i
		core_3rd_gen_avx haswell core-avx2 core_4th_gen_avx core_4th_gen_avx_tsx broadwell core_5th_gen_avx
		core_5th_gen_avx_tsx skylake skylake-avx512 skylake_avx512 skx cascadelake cooperlake cannonlake icelake
		icelake-client icelake_client icelake-server icelake_server rocketlake tigerlake sapphirerapids emeraldrapids
		graniterapids graniterapids-d graniterapids_d alderlake raptorlake meteorlake arrowlake arrowlake-s
		arrowlake_s lunarlake pantherlake wildcatlake gracemont sierraforest grandridge clearwaterforest
		btver1 btver2 znver1 znver2 znver3 znver4 znver5 znver6 c86-4g-m4 c86-4g-m6 c86-4g-m7 c86-4g-m8
		eden-x2 eden-x4 nano nano-1000 nano-2000 nano-3000 nano-x2 nano-x4 lujiazui yongfeng shijidadao`},
	{modern | apx, 0, "diamondrapids novalake"},
}

// CPUNames lists the names that ParseCPU knows.
func CPUNames() (names []string) {
	for _, group := range cpus {
		names = append(names, strings.Fields(group.names)...)
	}
	return names
}

// ParseCPU finds a CPU by the name that GNU as, GCC or LLVM gives it. The empty name asks nothing.
func ParseCPU(name string) (CPU, error) {
	if name == "" {
		return CPU{}, nil
	}
	lower := strings.ToLower(name)
	for _, group := range cpus {
		if slices.Contains(strings.Fields(group.names), lower) {
			return CPU{lower, modern &^ group.has, group.has&apx != 0, group.fastPrefixes}, nil
		}
	}
	return CPU{}, fmt.Errorf("unknown CPU %q: give a name that GNU as, GCC or LLVM takes for -march, such as i586, i686, geode, pentiumpro, x86-64 or znver3", name)
}

// Lacks reports whether a padding instruction or hint faults on the CPU. Code
// in a mode that the CPU does not have is meant for another, and is not held to it.
func (c CPU) Lacks(inst *model.Inst) bool {
	if c.lacks == 0 || inst.Mode == oracle.Mode64 && c.lacks&longMode != 0 {
		return false
	}
	var needs features
	if inst.Mode == oracle.Mode16 && inst.Prefixes&(model.OperandSize|model.AddressSize) != 0 {
		needs = sizePrefixes
	}
	switch family := inst.Family(); {
	case family != model.LongNop && family != model.HintSpace:
	case inst.Opcode == 0x0d:
		needs |= prefetchW
	case inst.Opcode == 0x18 && inst.ModRM < 0xc0 && inst.ModRM>>3&7 < 4:
		needs |= ssePrefetch
	default:
		needs |= reservedNops
	}
	return c.lacks&needs != 0
}

// CPUSupport is broken by padding or a hint that an old CPU does not have.
var CPUSupport = &Rule{Name: "cpu-support",
	Doc: "Every instruction runs on the CPU named with --cpu. Old ones lack 0F 1F, the hints or a prefetch.",
	instruction: func(s *step) *Violation {
		cpu := s.options.CPU
		isChosenHint := s.Class == oracle.Hint && !s.span.Dictated
		if s.span.Role != layout.Padding && !isChosenHint || !cpu.Lacks(&s.Inst) {
			return nil
		}
		v := s.breaks("", "is no instruction on the CPU "+cpu.Name)
		switch {
		case s.Class == oracle.Hint:
			return v.asPlace(s.HintName(), s.its(fmt.Sprintf("%s; %s does not have it", s.Describe(), cpu.Name)))
		case s.Family() == model.LongNop:
			return v.asPlace("0f1f", s.its("is a 0F 1F NOP, which "+cpu.Name+" does not have"))
		}
		return v.asPlace("prefix", s.its("has a 66 or 67 prefix, which "+cpu.Name+" does not have"))
	}}
