// Package fuzz holds the native fuzz targets of the reference encoder and the
// decoders. A plain go test runs their seeds; make fuzz runs them all. See docs/developing.md.
package fuzz
