package assembler

import (
	"strings"
	"testing"

	"github.com/nopdiff/nopdiff/internal/layout"
)

func TestAFaultOfTheMachineIsAnErrorAndNoReply(t *testing.T) {
	const onNops = `grep -qs '^.nops' "$in" && `
	for script, want := range map[string]string{
		onNops + `{ ln -s /dev/full "${in%/*}/room"; echo "Fatal error: 'No space left on device'" >&2; exit 1; }`: "no space left",
		onNops + `kill -XFSZ $$`: "file size limit",
		// This tool does not say why, but nothing else can be written beside its output either.
		onNops + `{ ln -s /dev/full "${in%/*}/room"; echo 'write failed' >&2; exit 1; }`: "no space left",
		onNops + `ln -s /dev/full "${in%/*}/room"`:                                       "no space left",
	} {
		_, err := twistedGas(t, script, 0).Ask(t.Context(), []layout.Request{nop(64, 1), nop(64, 2)})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestToolsRunInTheCLocale(t *testing.T) {
	t.Setenv("LANGUAGE", "fr")
	t.Setenv("LC_ALL", "fr_FR.UTF-8")
	s := twistedGas(t, `[ "$LC_ALL $LANGUAGE" = 'C C' ] || { echo 'version introuvable'; exit 1; }`, 0)
	if got := ask(t, s, nop(64, 3)); len(got[0].Code) != 3 || s.(*assembler).Version() == "" {
		t.Errorf("got %+v", got)
	}
	if variants := open(t, "gas", Options{Matrix: true}); len(variants) < 20 {
		t.Errorf("%d variants", len(variants))
	}
}
