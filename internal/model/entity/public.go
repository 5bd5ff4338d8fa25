package entity

// pkg/game defines its Game and Entity as the two types here, as it defines Context as Turn. A defined type
// inherits no methods and cannot reach these fields, so games see nothing of them, and the engine can convert.

// Game is what a game.Game is made of.
type Game struct{ rules *Rules }

// GameOf returns what converts to the *game.Game of some rules.
func GameOf(rules *Rules) *Game { return &Game{rules} }

// RulesOf returns the rules of a *game.Game.
func RulesOf[G ~struct{ rules *Rules }](game *G) *Rules { return Game(*game).rules }

// View is what a game.Entity is made of.
type View struct{ entity *Entity }

// ViewOf returns what converts to the game.Entity of an entity.
func ViewOf(e *Entity) View { return View{e} }

// Entity returns the entity, for reading.
func (v View) Entity() *Entity { return v.entity }
