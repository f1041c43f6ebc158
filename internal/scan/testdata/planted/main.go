// Planted is a program with one fault in its padding. It is built and scanned, never run.
package main

func planted()

func main() { planted() }
