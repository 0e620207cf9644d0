package fake_test

import (
	"strconv"
	"testing"

	"github.com/aztags/aztags/fake"
)

// BenchmarkAmongFaultsAndLocks makes, writes and removes one resource, among others that each have a fault and a lock.
func BenchmarkAmongFaultsAndLocks(b *testing.B) {
	for _, others := range []int{1, 10000} {
		b.Run(strconv.Itoa(others), func(b *testing.B) {
			az := fake.New()
			for i := range others {
				id := disks + strconv.Itoa(i)
				az.Put(id, nil)
				az.Lock(id)
				az.Fail(id, "", &fake.Error{})
			}
			for b.Loop() {
				az.Put(disks+"healthy", nil)
				if err := az.DeleteAtScope(b.Context(), disks+"healthy"); err != nil {
					b.Fatal(err)
				}
				az.Remove(disks + "healthy")
				az.ResetCalls()
			}
		})
	}
}
