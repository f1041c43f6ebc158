package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
)

// The fields of a thread's stat file, counted from the one after its name.
const (
	stateField          = 0
	childrenUserField   = 13
	childrenSystemField = 14
	tick                = 10 * time.Millisecond // the unit of those times
)

// usage returns the CPU time of a process and its descendants, and whether any of their threads runs or waits for a core or a disk.
func usage(pid string) (used time.Duration, busy bool) {
	threads, err := os.ReadDir("/proc/" + pid + "/task")
	if err != nil {
		return 0, false
	}
	for _, thread := range threads {
		read := func(name string) []string {
			text, _ := os.ReadFile("/proc/" + pid + "/task/" + thread.Name() + "/" + name)
			return strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
		}
		stat, schedule := read("stat"), read("schedstat")
		if len(stat) <= childrenSystemField || len(schedule) == 0 {
			continue // the thread has ended, or this kernel does not say
		}
		used += duration(schedule[0], time.Nanosecond)
		if thread.Name() == pid {
			used += duration(stat[childrenUserField], tick) + duration(stat[childrenSystemField], tick)
		}
		busy = busy || stat[stateField] == "R" || stat[stateField] == "D"
		for _, child := range read("children") {
			childUsed, childBusy := usage(child)
			used += childUsed
			busy = busy || childBusy
		}
	}
	return used, busy
}

func duration(number string, unit time.Duration) time.Duration {
	n, _ := strconv.ParseInt(number, 10, 64)
	return time.Duration(n) * unit
}
