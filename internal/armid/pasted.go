package armid

import (
	"regexp"
	"strings"

	"github.com/pkg/errors"
)

var (
	webAddress  = regexp.MustCompile(`^/(<?https?:|[a-z0-9.-]*\.(azure|microsoft|usgovcloudapi|chinacloudapi)\.[a-z]+(:\d+)?/|#[@a-z])`)
	windowsPath = regexp.MustCompile(`^/([a-z]:[/\\]|\\)`)
	// leadingText matches such as `id=/subscriptions/…`. A plain first word may start a made-up ID.
	leadingText = regexp.MustCompile(`^/[^/]*[^/\pL\pN_-][^/]*/subscriptions/`)
)

// checkPasted names what a folded path is, if that is something that people paste in place of one ID. rooted says that
// the text came with its first slash.
func checkPasted(key string, rooted bool) error {
	if !rooted {
		switch {
		case webAddress.MatchString(key):
			return errors.New("this is a URL, and no resource ID: keep only the resource's own path, from /subscriptions/ on")
		case windowsPath.MatchString(key):
			return errors.New("this is a Windows path, and no resource ID: Git Bash and MSYS2 make one of an argument that starts " +
				"with a slash, so leave that slash out or set MSYS2_ARG_CONV_EXCL='*'")
		case strings.IndexAny(key, `"'“‘[{`) == 1:
			return errors.New("the resource ID is in quotes or brackets: leave them out, as az does with -o tsv")
		case leadingText.MatchString(key):
			return errors.New("other text stands before the resource ID: leave it out")
		}
	}
	switch {
	case strings.ContainsFunc(key, isLineEnd):
		return errors.New("the resource ID holds a line end, and may be two IDs: give each by itself")
	case strings.Contains(key, "\t"):
		return errors.New("the resource ID holds a tab, and may be two IDs or a row of columns: give each ID by itself")
	case hasSecondID(key):
		return errors.New("the resource ID seems to be two IDs: give each by itself")
	case strings.Contains(key, "?api-version="):
		return errors.New(`the resource ID ends in a URL's query: leave out "?" and what follows`)
	}
	return nil
}

func isLineEnd(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

// hasSecondID looks for "/subscriptions/" after a separator. After a name it is a child type, as of a Service Bus topic.
func hasSecondID(key string) bool {
	for before := range strings.SplitAfterSeq(key, "/subscriptions/") {
		if before, found := strings.CutSuffix(before, "/subscriptions/"); found && strings.TrimRight(before, " \u00a0,;|") != before {
			return true
		}
	}
	return false
}
