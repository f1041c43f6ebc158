package main

// recorder runs a tool, after it has copied the folder of its files and added its command on that copy to a script.
const recorder = `#!/bin/sh
for last; do :; done
if [ -d "${last%/*}" ]; then
	cp -r "${last%/*}" "links/$$"
	echo "${0#*record-} $*" | sed "s,${last%/*},links/$$,g" >> replay
fi
exec "${0#*record-}" "$@"
`

// recordLinks returns a command that repeats the runs of the assembler and of a linker that its default check makes.
func (w workshop) recordLinks(name, tool string) string {
	w.write("record", []byte(recorder))
	w.run("rm -rf links replay; mkdir links; chmod +x record; ln -sf record record-as; ln -sf record record-" + tool + "; " +
		"diffrun check " + name + " --tool ./record-" + tool + " --assembler gas=./record-as")
	return "sh replay > /dev/null 2>&1 || :" // some links are refused
}
