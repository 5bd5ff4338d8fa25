package backup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/areamesh/areamesh/internal/base/task"
	"github.com/areamesh/areamesh/internal/control/admission"
	"github.com/areamesh/areamesh/internal/control/catalog"
	"github.com/areamesh/areamesh/internal/control/migration"
	"github.com/areamesh/areamesh/internal/model/pb"
	"github.com/areamesh/areamesh/internal/process/bus"
	"github.com/areamesh/areamesh/internal/process/natsbus"
	"github.com/areamesh/areamesh/internal/storage/journal"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
	"github.com/areamesh/areamesh/internal/storage/store"
	"github.com/areamesh/areamesh/tools/internal/ops/cut"
)

const (
	// A hold is a moment in which the routers start no migration, so that the copy can settle.
	maxHolds = 5
	// betweenHolds lets the migrations that waited go through.
	betweenHolds = 2 * time.Second
	// settlePatience is how long a hold waits for migrations under way, before they are copied unfinished.
	settlePatience = 300 * time.Millisecond
	sessionPrefix  = "session."
)

var errKeptChanging = errors.New("migrations, maps or characters kept changing while migrations were held; " +
	"the world may be overloaded, a migration-router of an older release, or this NATS user not the operator")

// Report says how a backup went.
type Report struct {
	Summary
	Holds int `json:"holds"`
	// HeldMs is the longest of the holds.
	HeldMs int64 `json:"held_ms"`
}

type copier struct {
	conn                             *nats.Conn
	subjects                         bus.Subjects
	store                            *natsstore.Store
	maps, migrations, rooms, players *natsstore.BucketCopy
	// journals passes the resting entities on to shelf.
	journals *cut.Reader
	shelf    *spool
	levels   *levelSpool
}

// Take copies a world, running or not, and audits the copy. The caller must Close the image,
// which keeps resting entities and levels in the system's folder for temporary files.
func Take(ctx context.Context, nc *nats.Conn, world string) (*Image, Report, error) {
	return take(ctx, nc, world, "")
}

func take(ctx context.Context, nc *nats.Conn, world, folder string) (*Image, Report, error) {
	c, err := newCopier(ctx, nc, world)
	if err != nil {
		return nil, Report{}, err
	}
	c.shelf.folder = folder
	c.levels.folder = folder
	image, report, err := c.copyUntilSound(ctx)
	if err != nil {
		_ = c.shelf.Close()
		_ = c.levels.Close()
	}
	return image, report, err
}

func (c *copier) copyUntilSound(ctx context.Context) (*Image, Report, error) {
	for report := (Report{Holds: 1}); ; report.Holds++ {
		// The first pass reads the bulk, and the second what was written meanwhile.
		for range 2 {
			if err := c.readAhead(ctx); err != nil {
				return nil, report, fmt.Errorf("reading the world: %w", err)
			}
		}
		began := time.Now()
		err := c.cutUnderHold(ctx)
		report.HeldMs = max(report.HeldMs, min(time.Since(began), migration.MaxHold).Milliseconds())
		var image *Image
		if err == nil {
			image, err = c.image(ctx)
		}
		if err == nil {
			report.Summary, err = image.check(ctx)
		}
		if err == nil {
			return image, report, nil
		}
		if report.Holds == maxHolds {
			return nil, report, fmt.Errorf("no sound copy after %d tries: %w", maxHolds, err)
		}
		if err := task.Sleep(ctx, betweenHolds); err != nil {
			return nil, report, err
		}
	}
}

func newCopier(ctx context.Context, nc *nats.Conn, world string) (*copier, error) {
	s, err := natsstore.Open(ctx, nc, world)
	if err != nil {
		return nil, err
	}
	if _, highest := s.Formats(); highest > store.Format {
		return nil, fmt.Errorf("%w: the world has format %d, and may hold more than this release, of format %d, would copy; upgrade areamesh",
			store.ErrNewerFormat, highest, store.Format)
	}
	shelf := &spool{}
	return &copier{
		conn: nc, subjects: bus.Subjects(world), store: s, journals: cut.NewReader(s.Journal, shelf), shelf: shelf, levels: &levelSpool{},
		maps: natsstore.CopyBucket(s.Areas, nil), migrations: natsstore.CopyBucket(s.Migrations, nil), rooms: natsstore.CopyBucket(s.Rooms, nil),
		players: natsstore.CopyBucket(s.Players, isOfALogin),
	}, nil
}

func (c *copier) readAhead(ctx context.Context) error {
	if err := c.journals.CatchUp(ctx); err != nil {
		return err
	}
	_, err := c.readBuckets(ctx)
	return err
}

func (c *copier) readBuckets(ctx context.Context) (changed bool, err error) {
	var readers errgroup.Group
	var changes [3]bool
	for i, b := range []*natsstore.BucketCopy{c.maps, c.migrations, c.players} {
		readers.Go(func() (err error) {
			changes[i], err = b.CatchUp(ctx)
			return err
		})
	}
	err = readers.Wait()
	return changes != [3]bool{}, err
}

// readJournals writes a journal that no map names, and reads until it has seen that one.
func (c *copier) readJournals(ctx context.Context) error {
	log, mark := c.store.Journal, "backup-"+task.NewID(ctx, 12)
	// A mark that cannot be purged is a few bytes that nothing reads.
	defer func() { _ = log.Purge(context.WithoutCancel(ctx), mark, 0) }()
	written, err := journal.Mark(ctx, log, mark)
	if err != nil {
		return err
	}
	return natsstore.ReadPast(ctx, log, written, func() (uint64, error) {
		err := c.journals.CatchUp(ctx)
		return c.journals.Sequence(), err
	})
}

// hold asks the routers to start no migration for that long. 0 ends a hold.
func (c *copier) hold(lease time.Duration) {
	bus.Publish(natsbus.Over(c.conn), c.subjects.Hold(), durationpb.New(lease))
}

// cutUnderHold reads the journals between two reads of the buckets. If the second finds nothing new,
// all the copies show one instant. The hold only makes that likely: it may be lost, or lapse.
func (c *copier) cutUnderHold(ctx context.Context) error {
	began := time.Now()
	c.hold(migration.MaxHold)
	defer c.hold(0)
	if _, err := c.readBuckets(ctx); err != nil {
		return err
	}
	for {
		if err := c.readJournals(ctx); err != nil {
			return err
		}
		changed, err := c.readBuckets(ctx)
		switch held := time.Since(began); {
		case err != nil:
			return err
		case !changed && (c.migrations.Len() == 0 || held > settlePatience):
			return nil
		case held > migration.MaxHold:
			return errKeptChanging
		}
	}
}

func (c *copier) image(ctx context.Context) (*Image, error) {
	taken := time.Now().UTC().Truncate(time.Second)
	// Read after the cut, the id counter is past every id in it.
	if _, err := c.rooms.CatchUp(ctx); err != nil {
		return nil, err
	}
	// The world may have been upgraded while it was read. Nothing of a new format is written before the last stream has it.
	now, err := natsstore.Open(ctx, c.conn, string(c.subjects))
	if err != nil {
		return nil, err
	}
	format, _ := now.Formats()
	im := &Image{
		format: byte(format),
		header: header{World: string(c.subjects), Taken: taken, LastRevision: c.players.Revision()},
		maps:   c.maps.Entries(), migrations: c.migrations.Entries(), rooms: c.rooms.Entries(), players: c.players.Entries(),
		journals: map[string][][]byte{}, resting: c.shelf,
	}
	// Any other journal may be half purged, and no host will run it.
	for _, entry := range im.maps {
		room, err := catalog.Decode[pb.RoomMap](entry)
		if err != nil {
			return nil, err
		}
		for _, a := range room.Areas {
			if a.State != pb.MapArea_RETIRED {
				c.addJournal(im, a.Id)
			}
		}
	}
	return im, c.copyLevels(ctx, im)
}

func (c *copier) addJournal(im *Image, area string) {
	for _, m := range c.journals.Journal(area) {
		im.journals[area] = append(im.journals[area], m.Data)
	}
}

// isOfALogin reports whether a key of the players bucket is a session or a place in the queue. Neither outlives a restore.
func isOfALogin(key string) bool {
	return strings.HasPrefix(key, sessionPrefix) || strings.HasPrefix(key, admission.KeyPrefix)
}
