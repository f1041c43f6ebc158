package main

import (
	"github.com/spf13/cobra"

	"github.com/nopdiff/nopdiff/internal/panel"
	"github.com/nopdiff/nopdiff/internal/panel/registry"
)

// oracleFlags are the flags that choose the oracles, and the oracles once open.
type oracleFlags struct {
	cmd *cobra.Command
	registry.Panels
}

func (o *oracleFlags) addFlags(cmd *cobra.Command) {
	o.cmd, o.Isolate = cmd, true
	cmd.Flags().StringSliceVar(&o.Names, "oracles", nil, "the oracles to ask, such as `model,capstone=PATH` (default: those found)")
	complete(cmd, "oracles", registry.Names())
}

func (o *oracleFlags) panel(worker int) (*panel.Panel, error) {
	p, err := o.New(worker)
	if err == nil {
		p.Flags = spell(o.cmd, only("oracles", "known"))
		p.SparesWitnesses = o.Names == nil
	}
	return p, err
}
