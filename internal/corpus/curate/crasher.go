package curate

import (
	"context"
	"errors"
)

func (in *Intake) takeCrasher(context.Context, string, []byte) error {
	return errors.New("Go fuzz files are not read yet")
}
