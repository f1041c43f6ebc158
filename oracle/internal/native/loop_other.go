//go:build !(amd64 && (linux || darwin))

package native

func (l *Loop) run() { l.runInGo() }
