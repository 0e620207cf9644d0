package tags

import (
	"context"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/resources/armresources"
	"k8s.io/utils/ptr"

	"github.com/aztags/aztags/converters"
	"github.com/aztags/aztags/internal/armid"
	"github.com/aztags/aztags/internal/azure"
	"github.com/aztags/aztags/internal/errs"
	"github.com/aztags/aztags/internal/listing"
	"github.com/aztags/aztags/internal/plan"
	"github.com/aztags/aztags/internal/tagset"
	"github.com/aztags/aztags/internal/workers"
)

// purpose is why a request is made.
type purpose int

const (
	toPlan        purpose = iota // a job's read, to make its plan
	forPlan                      // a read that the plan asks for
	afterNotFound                // a read that tells whether a write's 404 means that the resource is gone
	toWrite
	toInherit // a read of a parent that has no job
	toList    // a subscription's listings
	toListGroup
)

// awaitedTimeout bounds a request that other resources wait for, whose patience is a third of it.
const awaitedTimeout = 30 * time.Second

// request is all that a worker sees of a pass. The loop fills in the question, and reads the answer once it has ended.
type request struct {
	purpose purpose
	queue   *subscription
	job     *job    // nil for a parent and a listing
	parent  *parent // that waits for the answer
	probe   bool

	client   Client
	id       armid.ID
	write    plan.Request
	sendBy   time.Time
	secrets  []tagset.Set // tags that an error must not quote, if they are hidden
	awaited  bool
	patience time.Duration
	lister   Lister
	cache    *listing.Cache
	ids      []armid.ID // to list

	tags    tagset.Set // nil for a write whose reply holds none
	listed  listing.Result
	effect  azure.Effect
	failure *errs.Error
	cause   azure.Cause
	ended   instant
}

// instant is a time by both clocks: the real one, and that of WithClock.
type instant struct{ real, own time.Time }

func (r *request) kind() kind {
	if r.purpose == toWrite {
		return writes
	}
	return reads
}

func (r *request) lists() bool { return r.purpose == toList || r.purpose == toListGroup }

// Traits implements workers.Request.
func (r *request) Traits() workers.Traits {
	return workers.Traits{Write: r.kind() == writes, Patience: r.patience}
}

// Do implements workers.Request.
func (r *request) Do(ctx context.Context) bool {
	if r.awaited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, awaitedTimeout)
		defer cancel()
	}
	var reply armresources.TagsResource
	err := ctx.Err()
	switch {
	case err != nil:
		r.effect = azure.Unsent
	case r.purpose == toList:
		r.listed = r.cache.Lookup(ctx, r.lister.ListPage, r.ids)
	case r.purpose == toListGroup:
		r.listed = r.cache.LookupGroup(ctx, r.lister.ListPage, r.ids)
	case r.purpose == toWrite:
		reply, err = r.client.UpdateAtScope(azure.SendBy(ctx, r.sendBy), r.id.String(), armresources.TagsPatchResource{
			Operation:  ptr.To(armresources.TagsPatchOperation(r.write.Verb)),
			Properties: &armresources.Tags{Tags: converters.TagsToMap(r.write.Tags)},
		})
		r.effect = azure.EffectOf(err)
	default:
		reply, err = r.client.GetAtScope(ctx, r.id.String())
		r.tags = tagset.Set{}
	}
	r.ended.real = time.Now()
	if err == nil && reply.Properties != nil && reply.Properties.Tags != nil {
		r.tags = converters.MapToTags(reply.Properties.Tags)
	} else if err != nil && r.effect != azure.Accepted {
		r.failure, r.cause = azure.Classify(err, r.secrets...)
	}
	return r.answered()
}

// answered reports whether Azure has answered, with success or not.
func (r *request) answered() bool {
	return r.failure == nil || r.cause == azure.Gone || r.failure.Status != 0 && r.cause != azure.NoAnswer
}
