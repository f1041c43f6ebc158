package model_test

import (
	"testing"

	"github.com/nopdiff/nopdiff/oracle"
	"github.com/nopdiff/nopdiff/oracle/model"
	"github.com/nopdiff/nopdiff/oracle/oracletest"
)

func TestContract(t *testing.T) {
	open := func() (oracle.Oracle, error) { return model.New(), nil }
	oracletest.Run(t, open)
	oracletest.NoAllocations(t, open)
}
