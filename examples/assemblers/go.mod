module github.com/nopdiff/nopdiff/examples/assemblers

go 1.26.0

require (
	github.com/cloudwego/iasm v0.2.0
	github.com/nopdiff/nopdiff v0.0.0
	github.com/twitchyliquid64/golang-asm v0.15.1
)

require (
	github.com/fatih/color v1.19.0 // indirect
	github.com/google/gofuzz v1.2.0 // indirect
	github.com/google/renameio/v2 v2.0.2 // indirect
	github.com/kballard/go-shellquote v0.0.0-20180428030007-95032a82bc51 // indirect
	github.com/mattn/go-colorable v0.1.14 // indirect
	github.com/mattn/go-isatty v0.0.22 // indirect
	golang.org/x/arch v0.34.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)

replace github.com/nopdiff/nopdiff => ../..
