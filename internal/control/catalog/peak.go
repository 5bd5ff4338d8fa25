package catalog

import (
	"context"
	"errors"
	"strconv"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// peakKey, in the players bucket, holds the most players that the world has had at once, in decimal.
const peakKey = "peak"

// ReadPeak returns the most players that the world has had at once.
func ReadPeak(ctx context.Context, players store.Bucket) (int, error) {
	entry, err := players.Get(ctx, peakKey)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(entry.Value))
}

// RaisePeak stores a count of players if it is the highest yet, and returns the highest.
func RaisePeak(ctx context.Context, players store.Bucket, count int) (int, error) {
	entry, err := store.Update(ctx, players, peakKey, func(current store.Entry) ([]byte, error) {
		if peak, _ := strconv.Atoi(string(current.Value)); peak >= count {
			return nil, nil
		}
		return []byte(strconv.Itoa(count)), nil
	})
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(entry.Value))
}
