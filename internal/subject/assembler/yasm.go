package assembler

var yasm = driver{
	name:       "yasm",
	tool:       "yasm",
	install:    "apt-get install yasm",
	version:    []string{"--version"},
	modes:      allModes,
	contexts:   withoutBundles,
	syntax:     &nasmSyntax,
	command:    nasmCommand,
	maxCases:   128, // 1,000 uses of ALIGN with a fill take it 10 s
	maxLayouts: 32,
	matrix: func(func(...string) string) []variant {
		var variants []variant
		for _, nops := range []string{"basicnop", "intelnop", "amdnop"} {
			variants = append(variants, variant{name: nops, preamble: "cpu " + nops + "\n"})
		}
		return variants
	},
}
