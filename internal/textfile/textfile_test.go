package textfile

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestRead(t *testing.T) {
	tooLarge := errors.New("too large")
	for _, text := range []string{"90", "\ufeff90", "\xff\xfe9\x000\x00", "\xfe\xff\x009\x000"} {
		if data, err := Read(strings.NewReader(text), 2, tooLarge); string(data) != "90" || err != nil {
			t.Errorf("%q: got %q, %v", text, data, err)
		}
		if _, err := Read(strings.NewReader(text), 1, tooLarge); !errors.Is(err, tooLarge) {
			t.Errorf("%q past the limit: %v", text, err)
		}
	}
}

func TestLocateJSON(t *testing.T) {
	for text, want := range map[string]string{
		"":                  "line 1: ",
		"{\n\"N\": 1,\n}\n": "line 3: ",
		"{\n\"N\": true\n}": `line 2: "N" cannot be a JSON bool`,
	} {
		err := LocateJSON(json.Unmarshal([]byte(text), new(struct{ N int })), []byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
