package scope

import (
	"context"
	"encoding/json"
	"strings"
	"sync"

	"github.com/pkg/errors"

	"github.com/aztags/aztags/tags"
)

// Store keeps annotations between passes. Get one from [InMemory], [OnObject], [OpenFile] or [Open]. It is safe for
// concurrent use, and passes over different resources can share it.
type Store struct {
	mu      sync.Mutex
	backend backend
}

// backend holds annotations as JSON text, where "" is none. Store serializes its calls.
type backend interface {
	get(key string) (string, error)
	set(key, text string) error
	flush(context.Context) error
	close() error
}

// use calls f with the backend. The zero Store is in memory.
func (s *Store) use(f func(backend) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backend == nil {
		s.backend = memory{}
	}
	return f(s.backend)
}

func (s *Store) get(key string) (map[string]any, error) {
	var text string
	err := s.use(func(b backend) (err error) {
		text, err = b.get(key)
		return err
	})
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if text = strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark)); text != "" {
		if err := json.Unmarshal([]byte(text), &content); err != nil {
			return nil, invalidError{errors.WithMessagef(err, "%q holds no JSON object", key)}
		}
	}
	if content == nil {
		content = map[string]any{}
	}
	return content, nil
}

func (s *Store) set(key string, content map[string]any) error {
	var text []byte
	if len(content) > 0 {
		var err error
		if text, err = json.Marshal(content); err != nil {
			return invalidError{errors.WithMessagef(err, "the content of %q is not JSON", key)}
		}
	}
	return s.use(func(b backend) error { return b.set(key, string(text)) })
}

func (s *Store) flush(ctx context.Context) error {
	return s.use(func(b backend) error { return b.flush(ctx) })
}

// Close saves and unlocks a file, which can't be used after that. For the other stores it does nothing.
func (s *Store) Close() error { return s.use(backend.close) }

// invalidError is a tags.ErrInvalid: a person must mend something.
type invalidError struct{ error }

func (e invalidError) Unwrap() error      { return e.error }
func (invalidError) Is(target error) bool { return target == tags.ErrInvalid }
