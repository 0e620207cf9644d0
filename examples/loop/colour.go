package main

import (
	"os"
	"regexp"
)

// diffLine matches the line of a change or an error. A report escapes line ends in its text, so no tag can fake one.
var diffLine = regexp.MustCompile(`(?m)^  [-+~!] .*$`)

// wantsColour follows no-color.org: an empty NO_COLOR counts as unset.
func wantsColour(onTerminal bool) bool {
	return onTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}

func coloured(diff string) string {
	const green, yellow, red, boldRed, reset = "\x1b[32m", "\x1b[33m", "\x1b[31m", "\x1b[1;31m", "\x1b[0m"
	colours := map[byte]string{'+': green, '~': yellow, '-': red, '!': boldRed}
	return diffLine.ReplaceAllStringFunc(diff, func(line string) string { return colours[line[2]] + line + reset })
}
