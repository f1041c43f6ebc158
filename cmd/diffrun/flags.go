package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/internal/report"
	"github.com/nopdiff/nopdiff/internal/rules"
	"github.com/nopdiff/nopdiff/oracle"
)

// A parsedFlag checks its value as the command line is read.
type parsedFlag struct {
	kind, text string
	parse      func(string) error
}

func (f *parsedFlag) String() string { return f.text }
func (f *parsedFlag) Type() string   { return f.kind }

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.parse(text)
}

// addFlag defines a flag that parse turns into *value, and that the shell completes from choices.
func addFlag[T any](cmd *cobra.Command, value *T, name, kind, preset, usage string, parse func(string) (T, error), choices ...string) {
	flag := &parsedFlag{kind, preset, func(text string) (err error) {
		*value, err = parse(text)
		return err
	}}
	if preset != "" {
		cobra.CheckErr(flag.Set(preset))
	}
	cmd.Flags().Var(flag, name, usage)
	complete(cmd, name, choices)
}

func complete(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// oneOf parses one of the choices, in any letter case.
func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(strings.TrimSpace(text)); !slices.Contains(choices, text) {
			return "", fmt.Errorf("%q is none of %s", text, strings.Join(choices, ", "))
		}
		return text, nil
	}
}

// listOf parses items separated by commas, and drops those that repeat.
func listOf[T comparable](parse func(string) (T, error)) func(string) ([]T, error) {
	return func(text string) (items []T, err error) {
		for field := range strings.SplitSeq(text, ",") {
			item, err := parse(field)
			if err != nil {
				return nil, err
			}
			if !slices.Contains(items, item) {
				items = append(items, item)
			}
		}
		return items, nil
	}
}

// between parses a whole number in a range.
func between(least, most int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("it must be a whole number from %d to %d", least, most)
		}
		return n, nil
	}
}

// parseDuration reads a time above zero, in which a bare number is seconds.
func parseDuration(text string) (time.Duration, error) {
	if strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("it must be a time above zero, such as 500ms, 30s or 10m")
	}
	return d, nil
}

const mostShards = 1 << 20

func parseShard(text string) (*report.Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	var shard report.Shard
	var err error
	if shard.Count, err = between(1, mostShards)(count); err == nil {
		shard.Index, err = between(0, shard.Count-1)(index)
	}
	if err != nil {
		return nil, fmt.Errorf("a shard is I/N, with I from 0 to N-1 and N at most %d", mostShards)
	}
	return &shard, nil
}

func addModeFlag(cmd *cobra.Command, mode *oracle.Mode) {
	addFlag(cmd, mode, "mode", "bits", "64", "16, 32 or 64", oracle.ParseMode, "16", "32", "64")
}

// addRuleFlags defines the flags that turn rules on.
func addRuleFlags(cmd *cobra.Command, options *rules.Options, ofBinaries bool) {
	addFlag(cmd, &options.CPU, "cpu", "name", "", "the oldest CPU that must run the code, such as i586", rules.ParseCPU, rules.CPUNames()...)
	cmd.Flags().BoolVar(&options.JCC, "jcc", false, "require that no jump crosses or ends on a 32-byte boundary")
	names, example := rules.Names(ofBinaries), rules.ManyInstructions
	if ofBinaries {
		example = rules.ZeroGap
	}
	addFlag(cmd, &options.FailOn, "fail-on", "rules", "", "fail on the notes of these rules, such as "+example.Name, listOf(oneOf(names...)), names...)
}

// flagValues is nil for a flag that the command lacks, or was not given.
func flagValues(flag *pflag.Flag) []string {
	if flag == nil || !flag.Changed {
		return nil
	} else if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// spell writes those of some flags that were given, as the shell would read them, each after a space.
func spell(cmd *cobra.Command, names ...string) (text string) {
	for _, name := range slices.Sorted(slices.Values(names)) {
		values := flagValues(cmd.Flag(name))
		if values != nil && cmd.Flag(name).Value.Type() == "stringSlice" {
			values = []string{strings.Join(values, ",")}
		}
		for _, value := range values {
			text += " --" + name + "=" + shellquote.Join(value)
		}
	}
	return text
}

// addListFormatFlag is --format for the commands that give no report.
func addListFormatFlag(cmd *cobra.Command) *string {
	format := new(string)
	addFlag(cmd, format, "format", "name", "text", "text or json", oneOf("text", "json"), "text", "json")
	return format
}

// parseRequests reads each --request in each context, or else as plain.
func parseRequests(texts, contexts []string) (requests []layout.Request, err error) {
	if contexts == nil {
		contexts = []string{layout.Plain.String()}
	}
	for _, text := range texts {
		for _, context := range contexts {
			request, err := layout.ParseRequestIn(text, context)
			if err != nil {
				return nil, fmt.Errorf("--request %q: %w", text, err)
			}
			requests = append(requests, request)
		}
	}
	return requests, nil
}
