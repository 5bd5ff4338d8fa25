package indextree

import "encoding/json"

// Message changes a tree. It has exactly one of the pointers.
type Message struct {
	Board string `json:"board"`
	// Tree is the sender's. An update or a drop has none, since it is meant for whatever tree the board has.
	Tree string `json:"tree,omitempty"`
	// Epoch is the addressee's, as the node that chose it knew it.
	Epoch int `json:"epoch,omitempty"`

	// These go down from the root, by their keys.
	Update *Update `json:"update,omitempty"`
	Move   *Move   `json:"move,omitempty"`
	Report *Report `json:"report,omitempty"`

	// These go straight to a node.
	Receipt *Receipt `json:"receipt,omitempty"`
	Create  *Node    `json:"create,omitempty"`
	Merge   *Merge   `json:"merge,omitempty"`
	Drop    *Drop    `json:"drop,omitempty"`
}

// Update sets or removes a member. Of a member's updates, the one with the highest version counts.
type Update struct {
	Member  string          `json:"member"`
	Version uint64          `json:"version"`
	Remove  bool            `json:"remove,omitempty"`
	Score   float64         `json:"score,omitempty"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Move adds a place, and then takes one away. Either key may be empty.
type Move struct {
	Add  string          `json:"add,omitempty"`
	Data json.RawMessage `json:"data,omitempty"`
	Take string          `json:"take,omitempty"`
}

// Report tells a node's parent what has become of it. A node has one under way at a time, so they keep their order.
type Report struct {
	ID     string `json:"id"`
	Level  int    `json:"level,omitempty"`
	Anchor string `json:"anchor,omitempty"`
	Epoch  int    `json:"epoch,omitempty"`
	Status Status `json:"status"`
	// Direct is set while it is sent to the node's last known parent, rather than down from the root.
	Direct   bool    `json:"direct,omitempty"`
	Pieces   []Piece `json:"pieces,omitempty"`
	Absorbed string  `json:"absorbed,omitempty"`
	// Gone says that the node was empty, and is no more. It gets no receipt.
	Gone bool `json:"gone,omitempty"`
}

// Receipt answers a report.
type Receipt struct {
	From string `json:"from,omitempty"`
	// MergeInto invites a small leaf to merge into its neighbour, which has the epoch MergeEpoch.
	MergeInto  string `json:"merge_into,omitempty"`
	MergeEpoch int    `json:"merge_epoch,omitempty"`
}

// Merge carries a whole leaf to its neighbour. If that cannot take it, the leaf is created again.
type Merge struct {
	ID   string `json:"id"`
	Node Node   `json:"node"`
}

// Drop undoes every update up to a version. A node passes it on to its children, and ends.
type Drop struct {
	Version uint64 `json:"version"`
}

// Envelope is a message and the id of the node that it is for.
type Envelope struct {
	To      string
	Message Message
}
