package store

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/tagset"
)

func move(id armid.ID, from, to string) Move {
	return Move{From: from, To: to, Member: Member{ID: id, Annotation: to}}
}

func TestMoves(t *testing.T) {
	for name, c := range map[string]struct {
		moves []Move
		y     tagset.Set // as Record shows it before the save
		steps []string
	}{
		"the old record goes once the inventory names the new one": {[]Move{move(disk, "x", "z")}, tagset.Set{"A": "2", "b": "2"}, []string{
			`z {"a":"1"}`, `care.o {"resources":{"/things/Disk":{"annotation":"z"}},"version":1}`, "x {}", "flush",
		}},
		"onto a record that stays": {[]Move{move(disk, "x", "y")}, tagset.Set{"a": "1", "b": "2"}, []string{
			`y {"a":"1","b":"2"}`, `care.o {"resources":{"/things/Disk":{"annotation":"y"}},"version":1}`, "x {}", "flush",
		}},
		"a ring": {[]Move{move(disk, "x", "y"), move(vm, "y", "x")}, tagset.Set{"a": "1"}, []string{
			`x {"A":"2","b":"2"}`, `y {"a":"1"}`,
			`care.o {"resources":{"/things/Disk":{"annotation":"y"},"/things/vm":{"annotation":"x"}},"version":1}`, "flush",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var s *Store
			checkSave(t, func() (*scope, *Store) {
				sc := newScope("x", `{"a":"1"}`, "y", `{"A":"2","b":"2"}`)
				s = open(t, sc)
				require.Nil(t, s.Move(c.moves))
				y, _ := s.Record("y")
				assert.Equal(t, c.y, y)
				require.Nil(t, s.Touch(c.moves[0].To, y))
				assert.Empty(t, sc.log, "a move waits for a save")
				assert.True(t, s.Moving())
				return sc, s
			}, nil, nil, c.steps)
			assert.False(t, s.Moving())
		})
	}
}

func TestOneDamagedRecordStopsAllMoves(t *testing.T) {
	s := open(t, newScope("x", `{"a":"1"}`, "y", "damage"))
	require.NotNil(t, s.Move([]Move{move(disk, "x", "z"), move(vm, "y", "x")}))
	assert.False(t, s.Moving())
	assert.Empty(t, s.Inventory())
}
