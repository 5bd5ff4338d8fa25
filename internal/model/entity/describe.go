package entity

import (
	"github.com/areamesh/areamesh/internal/model/geo"
	"github.com/areamesh/areamesh/schemas"
)

// Summary is the entity as the console lists it.
func (e *Entity) Summary() *schemas.EntityInfo {
	info := &schemas.EntityInfo{Id: e.ID, Type: e.Type, Owner: e.Owner, Yaw: e.Motion.Yaw, Key: e.Keyed.GetKey()}
	if !e.Placeless && e.Keyed == nil {
		info.Position = geo.Vector(e.Motion.Position)
	}
	return info
}

// Detail is Summary with every trait and record.
func (e *Entity) Detail() *schemas.EntityInfo {
	info := e.Summary()
	info.Traits, info.Records = e.FieldsSince(0, nil)
	return info
}
