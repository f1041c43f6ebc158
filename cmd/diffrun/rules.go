package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/rules"
)

func rulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rules",
		Short:   "Say what each rule means",
		Example: "  diffrun rules\n  diffrun rules --format json",
		Args:    cobra.NoArgs,
	}
	format := addListFormatFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		if *format == "json" {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"rules": rules.All})
		}
		var text strings.Builder
		for _, rule := range rules.All {
			fmt.Fprintf(&text, "%s\n    %s\n", rule.Name, rule.Doc)
		}
		_, err := io.WriteString(cmd.OutOrStdout(), text.String())
		return err
	}
	return withOutFlag(cmd)
}
