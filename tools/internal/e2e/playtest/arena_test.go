package playtest

import (
	"github.com/areamesh/areamesh/pkg/client"
	"github.com/areamesh/areamesh/schemas"
	"github.com/areamesh/areamesh/tools/internal/e2e/worldtest"
)

func own(p *worldtest.Player) client.Entity {
	e, _ := p.Entity(p.EntityID)
	return e
}

func request(id string, entity uint64, name, data string) *schemas.Request {
	return &schemas.Request{Id: id, Kind: &schemas.Request_Call_{Call: &schemas.Request_Call{Entity: entity, Name: name, Data: []byte(data)}}}
}
