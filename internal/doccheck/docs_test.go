package doccheck

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheDocs(t *testing.T) {
	repo := os.DirFS("../..")
	for _, name := range []string{".ci/run", "scope/blob/go.mod"} {
		if _, err := fs.Stat(repo, name); err != nil {
			t.Skipf("%s is absent, as in a module cache: the docs quote and link to the whole repository", name)
		}
	}
	pages, err := fs.Glob(repo, "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, pages)
	for _, problem := range problems(t, repo, append(pages, "README.md", "CONTRIBUTING.md")...) {
		t.Error(problem)
	}
}

func TestTheCheck(t *testing.T) {
	repo := fstest.MapFS{}
	for name, text := range map[string]string{
		"a/a.go":          "package a\n\nfunc f() {\n\tone()\n\ttwo()\n\n\tthree()\n}\n",
		"nested/go.mod":   "module nested\n",
		"nested/b.go":     "package b\n\nvar inNested int\n",
		"a/ignored.go":    "//go:build ignore\n\npackage a\n\nvar ignored int\n",
		"a/testdata/c.go": "package c\n\nvar inTestdata int\n",
		".ci/d.go":        "package d\n\nvar inDotFolder int\n",
		"README.md":       "# Top\n## The `Plan`, version 1\n## Top\n```sh\n# comment\n```\n",
	} {
		repo[name] = &fstest.MapFile{Data: []byte(text)}
	}
	code := func(lines string) string { return "```go\n" + lines + "\n```\n" }
	for _, c := range []struct {
		name, text string
		sound      bool
	}{
		{"an excerpt", code("one()\n    two()\n\nthree()"), true},
		{"gaps", code("// ...\none()\n// ...\nthree()\n// ..."), true},
		{"a nested module", code("var inNested int"), true},
		{"CRLF", "```go\r\none()\r\ntwo()\r\n```\r\n", true},
		{"another language", "```sh\nfour [a](nowhere)\n```\n", true},
		{"a changed line", code("one()\ntwo(2)"), false},
		{"part of a line", code("wo()"), false},
		{"a line left out with no gap", code("one()\n\nthree()"), false},
		{"the wrong order", code("three()\n// ...\none()"), false},
		{"one line twice", code("one()\n// ...\none()"), false},
		{"two files", code("one()\n// ...\nvar inNested int"), false},
		{"only a gap", code("// ..."), false},
		{"an ignored file", code("var ignored int"), false},
		{"testdata", code("var inTestdata int"), false},
		{"a dot folder", code("var inDotFolder int"), false},
		{"a block in a list", "1. Do:\n   ~~~golang\n   four()\n   ~~~\n", false},

		{"files and folders", "[a](../a) [b](../a/a.go) [c](/README.md) [d](https://example.com/x#y)", true},
		{"anchors", "# Own\n[a](#own) [b](../README.md#the-plan-version-1) [c](../README.md#top-1)", true},
		{"code that looks like a link", "`f[T](x)`", true},
		{"a missing file", "[`a`](a.md)", false},
		{"text that wraps", "[some\ntext](a.md)", false},
		{"a reference", "[a]: a.md", false},
		{"outside the repository", "[a](../../README.md)", false},
		{"a missing heading", "[a](#top)", false},
		{"a comment is no heading", "[a](../README.md#comment)", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			repo["docs/page.md"] = &fstest.MapFile{Data: []byte(c.text)}
			found := problems(t, repo, "docs/page.md")
			assert.Equal(t, c.sound, len(found) == 0, found)
		})
	}
}
