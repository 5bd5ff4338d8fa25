package leaderboard

import (
	"fmt"
	"time"
)

// MinSeason is the shortest length that [Every] takes.
const MinSeason = time.Minute

// Seasons returns the season that holds a moment: from its start, and up to but not including its end.
// It must be a pure function, and leave no gaps.
type Seasons func(at time.Time) (start, end time.Time)

// Monthly has a season for each calendar month, in UTC.
func Monthly(at time.Time) (start, end time.Time) {
	year, month, _ := at.UTC().Date()
	start = time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
	return start, start.AddDate(0, 1, 0)
}

// Every has seasons of one length, of which one starts at first. They go on before that too.
func Every(length time.Duration, first time.Time) Seasons {
	if length < MinSeason {
		panic(fmt.Sprintf("leaderboard: a season of %v is shorter than %v", length, MinSeason))
	}
	// A Duration could not hold the time since a distant first.
	lengthMs, firstMs := length.Milliseconds(), first.UnixMilli()
	return func(at time.Time) (start, end time.Time) {
		intoSeason := (at.UnixMilli() - firstMs) % lengthMs
		if intoSeason < 0 {
			intoSeason += lengthMs
		}
		startMs := at.UnixMilli() - intoSeason
		return time.UnixMilli(startMs).UTC(), time.UnixMilli(startMs + lengthMs).UTC()
	}
}

// Season is in Unix milliseconds. A board without seasons has only the zero value.
type Season struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

func (b *Board) seasonAt(at time.Time) Season {
	if b.options.Seasons == nil {
		return Season{}
	}
	start, end := b.options.Seasons(at)
	return Season{start.UnixMilli(), end.UnixMilli()}
}

// kept returns the seasons that can be read at a moment, from the present one back.
func (b *Board) kept(at time.Time) []Season {
	seasons := []Season{b.seasonAt(at)}
	for b.options.Seasons != nil && len(seasons) <= b.options.Keep {
		later := seasons[len(seasons)-1]
		seasons = append(seasons, b.seasonAt(time.UnixMilli(later.Start-1)))
	}
	return seasons
}

// isOutdated reports whether a season ended before the oldest that is kept. Scores from a time when the board had no seasons never are.
func (b *Board) isOutdated(season Season, at time.Time) bool {
	seasons := b.kept(at)
	return season != Season{} && season.End <= seasons[len(seasons)-1].Start
}
