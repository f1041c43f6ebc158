package reference

import (
	"github.com/nopdiff/nopdiff/internal/layout"
	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
)

// Decode is the model's reply to a decode request. Where CPUs differ, it is that of the first in the record.
func Decode(code []byte, mode oracle.Mode) layout.Reply {
	inst := model.Decode(code, mode)
	reply := layout.Reply{Status: layout.Active, Length: inst.Length}
	switch {
	case inst.Status == oracle.Abstained:
		return layout.Reply{Status: layout.Skip}
	case inst.Status == oracle.Refused:
		return layout.Reply{Status: layout.Invalid}
	case inst.Status == oracle.Sized, inst.HintName() != "":
		reply.Status = layout.Sized
	case inst.Class.Pads(), inst.Class == oracle.Hint:
		reply.Status = layout.Inert
	}
	return reply
}
