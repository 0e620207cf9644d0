package store

import (
	"hash/maphash"
	"sync"
)

// The locks belong to the process, because a lock in a scope is lost when a caller wraps that scope.
var (
	locks    [64]sync.Mutex
	lockSeed = maphash.MakeSeed()
)

// lock guards a change to an annotation that concurrent passes share. Two keys may have one lock, so hold only one.
func lock(key string) (unlock func()) {
	mu := &locks[maphash.String(lockSeed, key)%uint64(len(locks))]
	mu.Lock()
	return mu.Unlock
}
