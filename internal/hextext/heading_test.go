package hextext

import "testing"

// The words are made up. Their order and punctuation are those of objdump's translations.
func TestTranslatedHeadings(t *testing.T) {
	for line, want := range map[string]string{
		"a b.o:     sorte du fichier elf32-i386": "elf32-i386",
		"a b.o: druh súboru pei-x86-64":          "pei-x86-64",
		"a b.o：     格式 elf64-x86-64":             "elf64-x86-64",
		"a b.o      格式 binary":                   "binary",
		"a b.o:     elf32-i386 türü":             "elf32-i386",
		"a b.o:    d\xe9j\xe0 vu elf32-i386":     "elf32-i386",
		"default: return binary":                 "",
		"4:\te8 00 00 00 00      \tcall binary":  "",
	} {
		if name, format, ok := FileHeading([]byte(line)); format != want || ok && name != "a b.o" {
			t.Errorf("%q: got %q in the format %q, want %q", line, name, format, want)
		}
	}
	for line, want := range map[string]string{
		"Contenu de la partie .text.f1\u00a0:": ".text.f1",
		"Osan .init purku:":                    ".init",
		".text 的內容：":                           ".text",
		"Код раздела hot:":                     "hot",
		"ff d0 label:":                         "",
		"cc cc label:":                         "",
		"90 label:":                            "",
		"db 90h, 90h ; padding:":               "",
		"db 90h ; padding:":                    "",
		".byte 144 # padding:":                 "",
		"label:":                               "",
	} {
		if got, _ := PhraseHeading([]byte(line)); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
