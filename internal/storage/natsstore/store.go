// Package natsstore keeps a world's durable state in JetStream, behind the interfaces of package store.
package natsstore

import "github.com/areamesh/areamesh/internal/storage/store"

// Store is a world's streams.
type Store struct {
	store.Store

	clock *stream // the one whose leader tells the time
	parts []part

	lowestFormat, highestFormat int
}
