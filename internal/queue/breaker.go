package queue

// How many probes in a row must go unanswered before an outage is suspected: at first, and once Azure is known to
// answer for some.
const (
	probes           = 32
	probesAfterProof = 128
)

// Breaker tells an outage from some sick resources, for one kind of request. Tell it only of probes: requests that were
// picked from a scattered line.
//
// After many misses in a row it suspects an outage, and no new request should start. Those under way then run to their
// end, since nothing waits for their slots. One answer lifts the suspicion. If all fail, it is an outage.
type Breaker struct {
	misses    int
	proven    bool
	confirmed bool // a request has failed outright under suspicion
}

// Answered takes in that Azure has answered, with success or not.
func (b *Breaker) Answered() { *b = Breaker{proven: true} }

// Alive takes in that Azure has answered a request of another kind.
func (b *Breaker) Alive() { b.proven = b.proven || b.misses == 0 }

// GaveWay takes in that a request was cancelled, which proves little.
func (b *Breaker) GaveWay() { b.misses++ }

// Failed takes in that a request has ended without an answer from Azure.
func (b *Breaker) Failed() {
	b.misses++
	b.confirmed = b.suspects()
}

func (b *Breaker) suspects() bool {
	return b.misses >= probesAfterProof || !b.proven && b.misses >= probes
}

// Holds reports whether new requests must wait for those that are under way.
func (b *Breaker) Holds(underWay int) bool { return b.suspects() && underWay > 0 }

// Tripped reports whether it is an outage.
func (b *Breaker) Tripped(underWay int) bool { return b.confirmed && underWay == 0 }
