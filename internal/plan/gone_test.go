package plan

import "testing"

func TestGone(t *testing.T) {
	gone := pass{gone: true, state: "a=1 [gone 0s]"}
	run(t, map[string]history{
		"nothing stored, nothing stamped": {passes: []pass{{gone: true}}},
		"back within five minutes, it is the same": {record: "a=1", passes: []pass{
			gone, {at: 5 * minute, live: "a=1", dialogue: "Delete a=1 ->", changes: "delete a done"},
		}},
		"back later, it is a new one, however often it was seen gone": {record: "a=1", passes: []pass{
			gone, {at: 5 * minute, gone: true, state: gone.state}, {at: 5*minute + second, live: "a=1"},
		}},
		"saved values do not pass to it": {passes: []pass{
			takeOver, {gone: true, state: "a=1 [a was alice] [gone 0s]"}, {at: hour, live: "a=1"},
		}},
		"nor do unconfirmed writes": {passes: []pass{
			lostAdd, {gone: true, state: "[a=1 open] [gone 0s]"}, {at: hour, live: "a=1"},
		}},
		"an intent for its creation counts": {record: "a=1", passes: []pass{
			gone,
			{at: hour, with: creating, want: "b=2", dialogue: "Put b=2", state: "[b=2 open creation] [gone 0s]"},
			{at: 2 * hour, live: "a=1 b=2", dialogue: "Delete b=2 -> a=1", changes: "delete b done"},
		}},
		"however long the creation takes": {passes: []pass{
			{with: creating, want: "a=1", dialogue: "Put a=1", state: "[a=1 open creation]"},
			{gone: true, state: "[a=1 open creation]"},
			{at: 9 * hour, want: "a=1", live: "a=1", state: "a=1"},
		}},
	})
}
