package assembler

var yasm = driver{
	name:         "yasm",
	tool:         "yasm",
	install:      "apt-get install yasm",
	version:      []string{"--version"},
	modes:        allModes,
	contexts:     withoutBundles,
	syntax:       &nasmSyntax,
	command:      nasmCommand,
	lacks:        nasm.lacks,
	cannot:       nasmCannot,
	truncates:    true, // as nasm does, whose language it follows
	maxPlain:     128,  // 1,000 uses of ALIGN with a fill take it 10 s
	maxReferring: 32,
	switches:     []variant{yasmNops("basicnop"), yasmNops("intelnop"), yasmNops("amdnop")},
}

func yasmNops(table string) variant { return variant{name: table, preamble: "cpu " + table + "\n"} }
