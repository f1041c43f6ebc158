package main

import (
	"context"
	"fmt"
	"log"
	"strconv"
	"strings"
	"time"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/run"
	"github.com/nopdiff/nopdiff/internal/run/targets"
	"github.com/nopdiff/nopdiff/internal/subject/assembler"
	"github.com/nopdiff/nopdiff/internal/subject/linker"
	"github.com/nopdiff/nopdiff/internal/subject/reference"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// usualCopies is such that ten times as many still fit in one argument of a command.
const usualCopies = 400

// itemPatterns has each sort of reference, and sections. N stands for the number of the copy.
var itemPatterns = []string{
	"label:N jmp:0", "label:N jg:0", "label:N call:0", "label:N addr:0", "label:N loop:N", "label:N jcxz:N",
	"label:N jmp-short:N", "label:N jne-short:N", "label:N jmp-near:0", "label:N jne-near:0", "extern:N:N call:N",
	"label:N store:0:7", "label:N pointer:N", "label:N delta:4:N:0", "label:N uleb:N:0", "label:N sleb:0:N",
	"section:1 op:fc section:0 op:fd",
}

var linkPatterns = []string{"got:call:hidden", "tls:gd:hidden"}

// items times the check of one long layout of each pattern: in this process, by the command, and over the protocol.
func (w workshop) items() {
	fmt.Printf("| target | %d copies of | library | at 10 times | command | at 10 times | protocol | at 10 times |\n", usualCopies)
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|")
	for _, pattern := range itemPatterns {
		fmt.Printf("| reference | `%s` | %s | %s | %s |\n", pattern, bothSizes(pattern, checkingHere(reference.Name+"/v8")),
			bothSizes(pattern, w.checkingBy(reference.Name+"/v8")), bothSizes(pattern, w.checkingBy("--exec 'diffrun serve'")))
	}
	for _, name := range linker.Names() {
		for _, pattern := range linkPatterns {
			fmt.Printf("| %s | `%s` | %s | %s | | |\n", name, pattern, bothSizes(pattern, checkingHere(name)), bothSizes(pattern, w.checkingBy(name)))
		}
	}
}

// bothSizes gives two cells: the time for the usual number of copies, and for ten times as many.
func bothSizes(pattern string, checking func(request string) timing) string {
	var cells []string
	for _, copies := range []int{usualCopies, 10 * usualCopies} {
		request := []string{"layout 64 0"}
		for n := range copies {
			request = append(request, strings.ReplaceAll(pattern, "N", strconv.Itoa(n)))
		}
		cells = append(cells, seconds(typical(100*time.Millisecond, checking(strings.Join(request, " ")))))
	}
	return strings.Join(cells, " | ")
}

func checkingHere(target string) func(request string) timing {
	return func(text string) timing {
		request := must(layout.ParseRequest(text))
		return each(1, func() {
			opened, _, err := targets.Open([]string{target}, nil, "", false, assembler.Options{})
			engine := run.On(panel.New([]oracle.Oracle{model.New()}, nil))
			r := must(engine.Check(context.Background(), must(opened, err), run.ListPlan([]layout.Request{request}, nil)))
			if r.ExitCode() != 0 {
				log.Panicf("%s does not pass %.80s", target, text)
			}
		})
	}
}

func (w workshop) checkingBy(target string) func(request string) timing {
	return func(request string) timing {
		w.write("request", []byte(request))
		return w.wall("diffrun check " + target + ` --oracles model --request "$(cat request)" > /dev/null`)
	}
}
