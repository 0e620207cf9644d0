package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/aztags/aztags/internal/armid"
)

const disk = group + "/providers/Microsoft.Compute/disks/disk"

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// asSaved returns text as editors and PowerShell save it.
func asSaved(t *testing.T, text string) []string {
	t.Helper()
	var all []string
	for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
		for _, e := range []encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			saved, err := e.NewEncoder().String(strings.ReplaceAll(text, "\n", lineEnd))
			require.NoError(t, err)
			all = append(all, saved)
		}
	}
	return all
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	resources := asSaved(t, "# Disks\n"+disk+"1\t\n\n  "+disk+"é/\n")
	for i, text := range asSaved(t, "# Billing\n# owner=ops\ncity = Zürich\n") {
		s, err := parseFlags([]string{"-tags-file", fileWith(t, text), "-resources-file", "-"}, strings.NewReader(resources[i]))
		require.NoError(t, err)
		assert.EqualValues(t, map[string]string{"city": "Zürich"}, s.tags)
		assert.Equal(t, []string{disk + "1", disk + "é"}, s.resources)
	}
}

func TestBadFiles(t *testing.T) {
	for _, c := range []struct{ flag, content, cause string }{
		{"-tags-file", "# env=prod\n", "empty of tags"},
		{"-tags-file", "{}", "empty of tags"},
		{"-tags-file", "city=Z\xfcrich", "not UTF-8"},
		{"-tags-file", "\uFEFFcity=Z\xfcrich", "not UTF-8"},
		{"-tags-file", "a=1" + strings.Repeat("\n", 1<<20), "limit of 1 MiB"},
		{"-resources-file", "\r\n# none\r\n", "empty of IDs"},
		{"-resources-file", disk + "\r\n\r\ndisk2\r\n", `line 3, "disk2"`},
		{"-resources-file", "None\t" + disk + "\twestus\n", `--query "[].id"`},
		{"-resources-file", "[\n  \"" + disk + "\"\n]\n", "quotes or brackets"},
		{"-resources-file", disk + " # old\n", "may be a comment"},
		{"-resources-file", "#@contoso.com/resource" + disk, "URL"},
	} {
		code, stdout, stderr := runLoop(t.Context(), "-resource", group, "-tags", "a=1", c.flag, fileWith(t, c.content))
		assert.Equal(t, exitUsage, code, c.cause)
		assert.Empty(t, stdout)
		assert.Contains(t, stderr, c.cause)
	}
}

func TestACommentAloneRemovesNothing(t *testing.T) {
	code, _, stderr := runLoop(t.Context(), "-resource", group, "-tags", "# owner=ops")
	assert.Equal(t, exitUsage, code)
	assert.Contains(t, stderr, "only a comment")
}

func TestEachNamedResourceIsTaggedOnce(t *testing.T) {
	for want, args := range map[string][]string{
		"\n6 updated": {"-group", group, "-group", group + "2", "-group", strings.ToUpper(group)},
		"\n2 updated": {"-resource", disk + "1", "-resources-file", fileWith(t, disk+"2\n"+strings.ToUpper(disk)+"1\n"), "-group", ""},
	} {
		code, stdout, stderr := runLoop(t.Context(), append(args, "-tags", "a=1")...)
		require.Equal(t, exitOK, code, stderr)
		assert.Contains(t, stdout, want)
	}
}

func TestCloudNames(t *testing.T) {
	for name, want := range map[string]cloud.Configuration{
		"AzureCloud": cloud.AzurePublic, "AzurePublicCloud": cloud.AzurePublic, "azurechinacloud": cloud.AzureChina,
		"AzureUSGovernment": cloud.AzureGovernment, "AzureUSGovernmentCloud": cloud.AzureGovernment,
	} {
		_, err := parseFlags([]string{"-group", group, "-release", "-azure", "-state", "s", "-cloud", name}, nil)
		require.NoError(t, err)
		got, _ := cloudNamed(" " + name + "\r")
		assert.Equal(t, want.ActiveDirectoryAuthorityHost, got.ActiveDirectoryAuthorityHost, name)
	}
	_, err := parseFlags([]string{"-group", group, "-release", "-azure", "-state", "s", "-cloud", "Mars"}, nil)
	require.ErrorContains(t, err, `the cloud "Mars" is unknown`)
}

func FuzzParseResources(f *testing.F) {
	f.Add("# Disks\r\n" + disk + "1\t\r\n\r\nazure://" + disk + "2/")
	f.Fuzz(func(t *testing.T, text string) {
		ids, err := parseResources(text)
		if err != nil {
			require.NotContains(t, err.Error(), "\n")
			return
		}
		require.NotEmpty(t, ids)
		for _, id := range ids {
			_, err := armid.Parse(id)
			require.NoError(t, err)
			require.Contains(t, text, id[1:])
		}
	})
}
