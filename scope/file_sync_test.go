package scope

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func changedFile(t *testing.T) *file {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows can't sync a folder")
	}
	f, err := openFile(filepath.Join(t.TempDir(), "state.json"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.close() })
	require.NoError(t, f.set("a", `{"x":"1"}`))
	return f
}

func TestTheFileIsSyncedBeforeTheRenameAndTheFolderAfterIt(t *testing.T) {
	f := changedFile(t)
	type moment struct{ synced, temp, final string }
	var got []moment
	f.sync = func(open *os.File) error {
		temp, _ := os.ReadFile(f.path + ".tmp")
		final, _ := os.ReadFile(f.path)
		got = append(got, moment{open.Name(), string(temp), string(final)})
		return nil
	}
	require.NoError(t, f.flush(t.Context()))
	content := string(encodeFile(f.annotations))
	assert.Equal(t, []moment{{f.path + ".tmp", content, ""}, {filepath.Dir(f.path), "", content}}, got)
}

func TestAFailedSyncFailsTheFlushAndTheNextOneSavesAgain(t *testing.T) {
	for _, failing := range []int{1, 2} {
		f, syncs, broken := changedFile(t), 0, errors.New("broken disk")
		f.sync = func(*os.File) error {
			if syncs++; syncs == failing {
				return broken
			}
			return nil
		}
		require.ErrorIs(t, f.flush(t.Context()), broken)
		require.NoError(t, f.flush(t.Context()))
		assert.Equal(t, failing+2, syncs)
	}
}

func TestTheSyncIsTheOperatingSystems(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	assert.Error(t, changedFile(t).sync(w), "no system can sync a pipe")
	require.NoError(t, errors.Join(r.Close(), w.Close()))
}
