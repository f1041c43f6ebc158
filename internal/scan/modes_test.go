package scan

import (
	"testing"

	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestCodeOfAnotherModeIsANote(t *testing.T) {
	const (
		enter32  = "fa 31c0 8ed8 660f0116007d 0f20c0 0c01 0f22c0 ea187c0800 " // a boot sector's way out of 16-bit mode
		farRet   = "55 4889e5 6a23 50 48cb "                                  // a way out of 64-bit mode
		nearRet  = "55 4889e5 6a23 50 90c3 "
		numbers  = "31db 89de 89df b810000000 8ed8 bc00900000 ebfe" // 32-bit code, whose numbers end in zeros
		filler32 = "55 89e5 31c0 89c3 89c1 8d7600 83c001 5d c3"
		filler64 = "55 4889e5 4889c3 89c1 8d7600 4883c001 5d c3"
	)
	in16 := Options{Mode: 16}
	for _, test := range []struct {
		name       string
		options    Options
		code, want string
	}{
		{"32-bit code after 16-bit code", in16, enter32 + numbers, "(zero-fill@33)"},
		{"zeros in the 16-bit code of such a file", in16, "b80010 8ed8 31c0 0000 89c3 " + enter32 + "ebfe", "zero-fill@7"},
		{"32-bit code after 64-bit code", Options{}, farRet + filler32, "(no-effect@18)"},
		{"the same with no way to change the mode", Options{}, nearRet + filler32, "no-effect@18"},
		{"code that shows itself to be 64-bit", Options{}, farRet + filler64, "no-effect@18"},
		{"a rule that is named in --fail-on", Options{Rules: rules.Options{FailOn: []string{"no-effect"}}}, farRet + filler32, "no-effect@18"},
	} {
		if got := summary(scanCode(t, test.options, testenv.Hex(test.code))); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}
