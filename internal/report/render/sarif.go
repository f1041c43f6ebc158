package render

import (
	"bufio"
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nopdiff/nopdiff/internal/report"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

// mostResults is what GitHub code scanning takes in one run.
const mostResults = 25000

type object = map[string]any

func writeSARIF(w *bufio.Writer, r *report.Report, options Options) error {
	notifications := []object{}
	notify := func(level string, lines ...string) {
		for _, line := range lines {
			notifications = append(notifications, object{"level": level, "message": sarifText(Plain(line))})
		}
	}
	notify("error", problems(r)...)
	notify("note", remarks(r)...)

	// GitHub ignores suppressions: a result is an open alert, and only its absence closes that.
	all := slices.DeleteFunc(entries(r), func(e entry) bool { return e.Status == "fixed" })
	if withKnown := len(all); !options.Verbose {
		if all = slices.DeleteFunc(all, func(e entry) bool { return e.Status == "known" }); len(all) < withKnown {
			notify("note", "Left out: "+plural(withKnown-len(all), "known finding")+". --verbose lists known findings as suppressed.")
		}
	}
	if len(all) > mostResults {
		notify("warning", leftOut(len(all)-mostResults, "finding"))
		all = all[:mostResults]
	}
	rules, results, ruleIndex := []object{}, []object{}, map[string]int{}
	for _, e := range all {
		id := Plain(e.Rule)
		if _, seen := ruleIndex[id]; !seen {
			ruleIndex[id] = len(rules)
			doc := sarifText(cmp.Or(ruleDoc(e.Rule), id))
			rules = append(rules, object{"id": id, "shortDescription": sarifText(id), "fullDescription": doc, "help": doc})
		}
		result := sarifResult(e)
		result["ruleId"], result["ruleIndex"] = id, ruleIndex[id]
		results = append(results, result)
	}
	return writeJSON(w, object{"$schema": sarifSchema, "version": "2.1.0", "runs": []object{{
		"tool": object{"driver": object{"name": "nopdiff", "version": Plain(cmp.Or(options.Version, "unknown")), "rules": rules}},
		"invocations": []object{{
			"commandLine": Plain(r.Job), "exitCode": r.ExitCode(), "executionSuccessful": len(problems(r)) == 0,
			"toolExecutionNotifications": notifications,
		}},
		"results": results,
	}}})
}

func sarifResult(e entry) object {
	_, details, _ := strings.Cut(detailsText(e.Finding), "\n")
	result := object{
		"level":               "note",
		"message":             sarifText(Plain(joinSome(": ", modeName(e.Mode), oneLine(e.Finding))) + "\n" + details),
		"locations":           []object{sarifLocation(e.Subject, e.Place)},
		"partialFingerprints": object{"primaryLocationLineHash": Plain(e.ID)}, // the only one that GitHub reads
		"occurrenceCount":     max(e.Count, 1),
	}
	if e.OtherPlaces != nil {
		result["relatedLocations"] = each(e.OtherPlaces, func(p report.Place) object { return sarifLocation(e.Subject, &p) })
	}
	switch e.Status {
	case "fail":
		result["level"] = "error"
	case "known":
		result["suppressions"] = []object{{"kind": "external", "justification": Plain(knownAs(e.Finding))}}
	}
	return result
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// sarifLocation always names a file and a line, since GitHub refuses a result
// without. An encoder or decoder has neither, and gets a name under nopdiff/.
func sarifLocation(subject string, p *report.Place) object {
	uri := url.URL{Path: "nopdiff/" + strings.Trim(notInName.ReplaceAllString(subject, "-"), "-")}
	physical := object{"region": object{"startLine": 1}}
	name := subject
	if p != nil {
		if uri.Path = filepath.ToSlash(p.File); filepath.IsAbs(p.File) {
			uri.Scheme, uri.Path = "file", "/"+strings.TrimLeft(uri.Path, "/")
		}
		physical["address"] = object{"absoluteAddress": p.Address}
		name = cmp.Or(p.Symbol, name)
	}
	physical["artifactLocation"] = object{"uri": uri.String()}
	return object{"physicalLocation": physical, "logicalLocations": []object{{"name": Plain(name)}}}
}

// Even plain SARIF messages have markup: {0} is a placeholder and [a](b) a link.
var sarifEscaper = strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)

func sarifText(text string) object {
	return object{"text": sarifEscaper.Replace(strings.TrimRight(text, "\n"))}
}
