package store

import (
	"github.com/pkg/errors"

	"github.com/aztags/aztags/internal/armid"
)

// Inventory lists the resources that may hold an owner's tags, by resource key. As a change, a zero Member removes one.
type Inventory map[string]Member

// Member is what it takes to release a resource that no spec names any more.
type Member struct {
	ID            armid.ID `json:"-"`
	Annotation    string   `json:"annotation,omitempty"` // of its record; empty: the derived key
	AlwaysManaged bool     `json:"alwaysManaged,omitempty"`
	Cluster       string   `json:"cluster,omitempty"` // whose marker the ownership check needs
}

type inventoryV1 struct {
	Version   int               `json:"version"`
	Resources map[string]Member `json:"resources"`
}

func (d inventoryV1) version() int { return d.Version }

func decodeInventory(annotation map[string]any) (Inventory, error) {
	if len(annotation) == 0 {
		return Inventory{}, nil
	}
	doc, err := decode[inventoryV1](annotation, 1)
	if err != nil {
		return nil, err
	} else if doc.Resources == nil {
		return nil, errNoResources
	}
	inventory := make(Inventory, len(doc.Resources))
	for text, member := range doc.Resources {
		if member.ID, err = armid.Parse(text); err != nil {
			return nil, errors.WithMessagef(err, "%.600q", text)
		}
		if _, twice := inventory[member.ID.Key()]; twice {
			return nil, errors.Errorf("it lists %q twice", member.ID.Key())
		}
		inventory[member.ID.Key()] = member
	}
	return inventory, nil
}

func encodeInventory(inventory Inventory) (map[string]any, error) {
	if len(inventory) == 0 {
		return map[string]any{}, nil
	}
	doc := inventoryV1{Version: 1, Resources: make(map[string]Member, len(inventory))}
	for _, member := range inventory {
		doc.Resources[member.ID.String()] = member
	}
	return encode(doc)
}

// apply makes the changes, and returns those that would take them back.
func (i Inventory) apply(changes Inventory) (undo Inventory) {
	undo = make(Inventory, len(changes))
	for key, member := range changes {
		if undo[key], i[key] = i[key], member; member == (Member{}) {
			delete(i, key)
		}
	}
	return undo
}
