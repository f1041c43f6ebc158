package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/nopdiff/nopdiff/internal/panel/registry"
	"github.com/nopdiff/nopdiff/internal/tools/testenv"
)

func TestMain(m *testing.M) {
	registry.ServeIfWorker()
	testscript.Main(testenv.SystemPython{M: m}, map[string]func(){"diffrun": main})
}

// TestScripts runs each file of testdata/script as a user would. Scripts have
// $ROOT, the repository, and two more commands:
//
//	exits STATUS COMMAND...   run a command, which must exit with that status
//	needs TOOL...             programs, oracles as oracle:NAME, or modules of Debian's Python as python:NAME
func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

func runScripts(t *testing.T, dir string, variables ...string) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("ROOT", root)
			env.Setenv("GOGC", os.Getenv("GOGC"))
			env.Vars = append(env.Vars, variables...)
			env.Values["t"] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "needs": needs},
	})
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if got := strconv.Itoa(statusOf(ts.Exec(args[1], args[2:]...))); got != args[0] {
		ts.Fatalf("exit status %s, want %s", got, args[0])
	}
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func needs(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value("t").(testing.TB)
	for _, arg := range args {
		name, isOracle := strings.CutPrefix(arg, "oracle:")
		if module, ok := strings.CutPrefix(arg, "python:"); ok {
			if ts.Exec("/usr/bin/python3", "-c", "import "+module) != nil {
				testenv.Missing(t, errors.New("python3-"+module))
			}
		} else if !isOracle {
			testenv.Tool(t, name)
		} else if ts.Exec("diffrun", "oracles", "--oracles", name) != nil {
			testenv.Missing(t, errors.New("oracle "+name))
		}
	}
}
