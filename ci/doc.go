// Package ci holds the tests of the scripts beside it. See docs/ci.md.
package ci
