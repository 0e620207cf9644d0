package tags

import (
	"time"

	"github.com/pkg/errors"
)

// WithMaxDeletes stops a pass that would delete more than n tags, pruned and edited ones included. It writes nothing,
// and fails permanently with the count and the names. The pass counts first, reading only resources that could lose a
// tag, and then keeps n as a budget, should the tags change meanwhile. Release and TagsForPut are exempt.
func WithMaxDeletes(n int) Option {
	return func(c *config) error {
		if n < 0 {
			return errors.Errorf("WithMaxDeletes: %d is negative: pass 0 or more", n)
		}
		c.maxDeletes = &n
		return nil
	}
}

// WithRestore saves someone else's value when we overwrite or adopt it, and gives it back where we would delete the tag.
// Of several such values the latest counts, and none if someone has removed the tag. Saved values are still given back
// after the option is dropped. The value of a hidden-* tag is never stored, so such a tag is yielded.
func WithRestore() Option {
	return func(c *config) error {
		c.restore = true
		return nil
	}
}

// WithEdit is the one way to change other people's tags: to rename, normalise or retire them. edit changes, in place, a
// copy of a resource's tags as our own changes would leave them, less those named hidden-*. It may be called several
// times for one resource, on the goroutine that runs the pass. Several edits run in the order given.
//
// Its changes to wanted and ignored tags, and to those that the ownership check or the boundary needs, are disregarded.
// The others are checked, written, confirmed and reported like ours, and never become ours. None of its deletes is sent
// until all that it set shows, so a rename can't lose its value. An edit that would change its own result again is an
// error. Release, pruning and TagsForPut don't edit.
func WithEdit(edit func(id string, tags Tags)) Option {
	return func(c *config) error {
		if edit == nil {
			return errors.New("WithEdit: the edit is nil: pass one, or leave the option out")
		}
		c.edits = append(c.edits, edit)
		return nil
	}
}

// WithBoundary skips every resource that allow refuses, whatever its spec, its annotation's name or the stored
// inventory says. Use it where people whom you trust less can write specs or annotations. A tag that it needs is never
// deleted. It is called on the goroutine that runs the pass, and of several boundaries all must allow.
func WithBoundary(allow func(id string, live Tags) bool) Option {
	return func(c *config) error {
		if allow == nil {
			return errors.New("WithBoundary: the test is nil: pass one, or leave the option out")
		}
		c.boundaries = append(c.boundaries, allow)
		return nil
	}
}

// WithRetryPermanentAfter rests a resource that Azure has refused permanently, as under a lock: for d, and across
// restarts, Apply sends it no request, unless its wanted tags change or a write to it may still land. It is still
// reported, with the same kind of error. So after the lock is lifted, its tags can be wrong for up to d. Zero turns
// this off.
func WithRetryPermanentAfter(d time.Duration) Option {
	return func(c *config) error {
		if d < 0 {
			return errors.Errorf("WithRetryPermanentAfter: %s is negative: pass 0 or more", d)
		}
		c.rest = d
		return nil
	}
}
