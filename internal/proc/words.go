package proc

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// This file reads the words of a program that failed. They begin with how it
// ended, as in "signal 6 (aborted)", and go on with what it printed.

// messageForms match the program's own message among its logs and traces. The first form that matches counts.
var messageForms = []*regexp.Regexp{
	regexp.MustCompile(`SUMMARY: \w*Sanitizer.*`),
	regexp.MustCompile(`panicked at .*(\n.*)?`),                        // Rust
	regexp.MustCompile(`(?m)^(panic|fatal error): .*`),                 // Go
	regexp.MustCompile(`(?m)^    \S.*\n( *[~^]+\n)?AssertionError$`),   // Python, where only the source line tells which
	regexp.MustCompile(`(?m)^[\w.]*(Error|Exception)(: .*)?\z`),        // Python
	regexp.MustCompile(`\S+: Assertion .*`),                            // C, from the name of the function on
	regexp.MustCompile(`terminate called after .*(\n +what\(\): .*)?`), // C++
	regexp.MustCompile(`(?i).*(assert|fatal|exception|error|check failed).*`),
	regexp.MustCompile(`.+\z`),
}

// shellNotice is what a shell adds when its command dies. Whether it does depends on the command line.
var shellNotice = regexp.MustCompile(`(?m)^(\S+: line \d+: +\d+ )?(Segmentation fault|Aborted|Killed|Illegal instruction|Bus error|Floating point exception|Trace/breakpoint trap)( \(core dumped\)|  .*)?$`)

// message returns the line or two in which a program says why it failed, or "".
func message(printed string) string {
	const longest = 500
	printed = strings.TrimSpace(shellNotice.ReplaceAllString(printed, ""))
	for _, form := range messageForms {
		if found := form.FindString(printed); found != "" {
			return fmt.Sprintf("%.*s", longest, found)
		}
	}
	return ""
}

var (
	ending = regexp.MustCompile(`\A(signal \d+ \(.*?\)|exit status \d+|` + EndedEarly + `).*\n?`)

	// varying matches a folder, an item of a layout, a number, an address, or bytes in hex.
	varying = regexp.MustCompile(`\S*[/\\]| [a-z-]+(:[0-9a-f]+)+\b|[-+]?\b(?i:0x[0-9a-f]+|[0-9a-f]*\d[0-9a-f]*|([0-9a-f]{2})+)\b|\d+`)
	nonWord = regexp.MustCompile(`[^\pL_<>=!&|]+`)
)

// EndedEarly stands in the place of the status of a program that exits with 0 before its work is done.
const EndedEarly = "it ended without a reply"

// Cause returns what stays the same whenever a program fails for one reason: how it ended,
// and its message without numbers, addresses and folders. Either may be "".
func Cause(words string) (how, said string) {
	if match := ending.FindStringSubmatch(words); match != nil {
		how = match[1]
		words = words[len(match[0]):]
	}
	said = varying.ReplaceAllString(message(words), " ")
	return how, strings.TrimSpace(nonWord.ReplaceAllString(said, " "))
}

// These match the system's words for a lack of something that any program needs.
var (
	noRoom    = regexp.MustCompile(`(?i).*(no space left on device|disk quota exceeded|read-only file system|input/output error).*`)
	exhausted = regexp.MustCompile(`(?i).*(file size limit exceeded|too many open files in system|cannot fork|fork: (retry: )?resource temporarily unavailable).*`)
)

// MachineFault returns an error if the words of a failed program show that the machine is to blame, or else nil.
// A program may say that the disk is full when it is not, so that counts only if we cannot write either.
func MachineFault(words string) error {
	line := exhausted.FindString(words)
	if complaint := noRoom.FindString(words); complaint != "" && !hasRoom() {
		line = complaint
	}
	if line == "" {
		return nil
	}
	return fmt.Errorf("the machine failed, and not the target: %s", strings.TrimSpace(line))
}

// hasRoom reports whether the temporary folder takes a file as large as one that a program may have written and removed.
func hasRoom() bool {
	file, err := os.CreateTemp("", "nopdiff-room")
	if err != nil {
		return false
	}
	defer os.Remove(file.Name())
	_, err = file.Write(make([]byte, 4<<20))
	return file.Close() == nil && err == nil
}
