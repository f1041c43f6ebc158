// Package assemblers holds two real assemblers to nopdiff's rules for layouts, with encodertest.
// It is a module of its own, so that nopdiff does not depend on them. Copy a test file to start yours.
package assemblers
