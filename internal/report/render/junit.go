package render

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
)

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`

	byName map[string]*junitSuite
}

type junitSuite struct {
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// writeJUnit gives a suite for each subject. It has a failure or an error exactly when the exit code is not 0.
func writeJUnit(w *bufio.Writer, r *report.Report, _ Options) error {
	suites := &junitSuites{junitCounts: junitCounts{Name: Plain(cmp.Or(r.Job, "diffrun"))}, byName: map[string]*junitSuite{}}
	for _, problem := range problems(r) {
		suites.add("diffrun", junitCase{Name: Plain(clip(problem, 200)),
			Error: &junitOutcome{Message: Plain(problem), Text: strings.Join(plainLines(problem), "\n")}})
	}
	blamed := map[string]bool{}
	for _, e := range entries(r) {
		c, message := junitCase{Name: Plain(e.ID)}, Plain(oneLine(e.Finding))
		switch e.Status {
		case "fail":
			c.Failure = &junitOutcome{Message: message, Type: Plain(e.Rule), Text: detailsText(e.Finding)}
			blamed[e.Subject] = true
		case "known", "advisory":
			c.Skipped, c.Output = &junitOutcome{Message: e.Status + ": " + message}, detailsText(e.Finding)
		default:
			c.Output = e.Status + ": " + message
		}
		suites.add(who(e.Finding), c)
	}
	suites.addPassing(r, blamed)

	fmt.Fprint(w, xml.Header)
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(suites); err != nil {
		return err
	}
	return w.WriteByte('\n')
}

// addPassing adds what was judged and has no finding to stand for it.
func (s *junitSuites) addPassing(r *report.Report, blamed map[string]bool) {
	for _, subject := range r.Subjects {
		for _, c := range subject.Coverage {
			if c.Failed == 0 {
				s.add(joinSome(", ", subject.Name, modeName(subject.Mode)), passing(c.Op, c.Passed, "request"))
			}
		}
	}
	if r.Scan != nil {
		for _, file := range r.Files {
			if !blamed[file.Name] {
				s.add("files", passing(file.Name, file.Examined, "byte"))
			}
		}
	}
	for _, o := range r.Oracles {
		if name := o.Title(); !blamed[name] {
			s.add("oracles", passing(name, o.Judged, "instruction"))
		}
	}
	for _, m := range r.Missing {
		s.add("missing", junitCase{Name: Plain(m.Name), Skipped: &junitOutcome{Message: Plain(missingWords(m))}})
	}
}

func passing(name string, judged int64, unit string) junitCase {
	if judged == 0 {
		return junitCase{Name: Plain(name), Skipped: &junitOutcome{Message: "nothing was judged"}}
	}
	return junitCase{Name: Plain(name), Output: plural(judged, unit) + " judged"}
}

func (s *junitSuites) add(name string, c junitCase) {
	c.Class = Plain(name)
	suite := s.byName[c.Class]
	if suite == nil {
		suite = &junitSuite{junitCounts: junitCounts{Name: c.Class}}
		s.byName[c.Class], s.Suites = suite, append(s.Suites, suite)
	}
	suite.Cases = append(suite.Cases, c)
	suite.count(c)
	s.count(c)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}
