package main

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits are in MiB of UTF-8.
const (
	maxTagsFile      = 1
	maxResourcesFile = 64
	maxPlanFile      = 64
)

// readText reads a file, or standard input for "-". A byte order mark says its encoding. Other bytes stay as they are,
// so that the parsers can refuse what is not UTF-8.
func (s *settings) readText(path string, maxMiB int) (string, error) {
	source := s.input
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer func() { _ = file.Close() }()
		source, s.inputFiles = file, append(s.inputFiles, path)
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), int64(maxMiB)<<20+1))
	if len(text) > maxMiB<<20 {
		return "", fmt.Errorf("the file is past the limit of %d MiB: check that it is the right one, or split it", maxMiB)
	}
	return string(text), err
}
