package doccheck

import (
	"fmt"
	"regexp"
	"strings"
)

// page is what the checks need of a Markdown file.
type page struct {
	goBlocks []block
	links    []link
	anchors  map[string]bool
}

type block struct {
	line  int      // of its opening fence
	lines []string // without indentation
}

type link struct {
	line   int
	target string
}

var (
	fencePattern   = regexp.MustCompile("^(`{3,}|~{3,})\\s*(\\w*)[^`]*$")
	headingPattern = regexp.MustCompile(`^#{1,6}\s+(.*)`)
	codePattern    = regexp.MustCompile("`[^`]*`")
	linkPattern    = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]:\s+(\S+)`)
	notInAnchor    = regexp.MustCompile(`\]\([^)]*\)|[^\p{L}\p{N}_ -]`)
)

func trimmedLines(text string) []string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return lines
}

func parsePage(text string) page {
	p, lines := page{anchors: map[string]bool{}}, trimmedLines(text)
	for i := 0; i < len(lines); i++ {
		if fence := fencePattern.FindStringSubmatch(lines[i]); fence != nil {
			start := i + 1
			for i++; i < len(lines) && !strings.HasPrefix(lines[i], fence[1]); {
				i++
			}
			if language := strings.ToLower(fence[2]); language == "go" || language == "golang" {
				p.goBlocks = append(p.goBlocks, block{line: start, lines: lines[start:i]})
			}
			continue
		}
		if heading := headingPattern.FindStringSubmatch(lines[i]); heading != nil {
			p.addAnchor(heading[1])
		}
		for _, found := range linkPattern.FindAllStringSubmatch(codePattern.ReplaceAllString(lines[i], ""), -1) {
			p.links = append(p.links, link{line: i + 1, target: found[1] + found[2]})
		}
	}
	return p
}

// addAnchor names a heading as GitHub does.
func (p page) addAnchor(heading string) {
	base := strings.ReplaceAll(strings.ToLower(notInAnchor.ReplaceAllString(heading, "")), " ", "-")
	anchor := base
	for n := 1; p.anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", base, n)
	}
	p.anchors[anchor] = true
}
