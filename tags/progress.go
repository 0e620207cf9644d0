package tags

import (
	"context"
	"time"
)

// progressDelay is the longest that progress goes unreported.
const progressDelay = 100 * time.Millisecond

type progress struct {
	done, reported int
	since          time.Time // done has been ahead of reported
}

// progressTime returns when progress must be reported, or zero if there is none.
func (p *pass) progressTime() time.Time {
	if p.progress.since.IsZero() {
		return time.Time{}
	}
	return p.progress.since.Add(progressDelay)
}

func (p *pass) reportProgress(ctx context.Context) {
	g, total := &p.progress, len(p.jobs)
	if p.config.progress == nil || p.mode == counting || p.mode == putting || g.done == g.reported || ctx.Err() != nil {
		g.since = time.Time{}
		return
	}
	if g.since.IsZero() {
		g.since = time.Now()
	}
	if g.done-g.reported >= total/100 || g.done == total || time.Since(g.since) >= progressDelay {
		g.reported, g.since = g.done, time.Time{}
		p.config.progress(g.done, total)
	}
}
