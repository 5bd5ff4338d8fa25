package natsstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/areamesh/areamesh/internal/storage/store"
)

// ErrSettings means that a stream lacks settings which a world needs.
var ErrSettings = errors.New("a stream lacks settings")

// lacking names the settings that a stream must have, and that the configuration which NATS reports does not.
func (p streamSpec) lacking(found jetstream.StreamConfig) error {
	var names []string
	comeLater := p.setByUpgrade && found.Metadata[formatKey] == "1"
	for _, setting := range []struct {
		name   string
		absent bool
	}{
		{"allow_msg_ttl", p.config.AllowMsgTTL && !found.AllowMsgTTL && !comeLater},
		{"subject_delete_marker_ttl", p.config.SubjectDeleteMarkerTTL != found.SubjectDeleteMarkerTTL},
		{"allow_rollup_hdrs", p.config.AllowRollup && !found.AllowRollup && !comeLater},
		{"allow_direct", !found.AllowDirect},
	} {
		if setting.absent {
			names = append(names, setting.name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s needs %s, which a NATS older than 2.11 may have dropped", ErrSettings, p.name, strings.Join(names, " and "))
}

// CheckSettings gives ErrSettings if a stream lacked any when the store was opened. Such a world can be read,
// but no key can be removed from it.
func (s *Store) CheckSettings() error { return s.lacking }

// RepairSettings gives the streams the settings that they lack.
func (s *Store) RepairSettings(ctx context.Context) error {
	if s.lacking == nil {
		return nil
	}
	for _, p := range s.specs {
		err := p.reconfigure(ctx, func(config *jetstream.StreamConfig) {
			config.AllowMsgTTL = config.AllowMsgTTL || p.config.AllowMsgTTL
			config.SubjectDeleteMarkerTTL = p.config.SubjectDeleteMarkerTTL
			config.AllowRollup = config.AllowRollup || p.config.AllowRollup
			config.AllowDirect = true
		})
		// A world of format 1 lacks the later streams.
		if err != nil && !errors.Is(err, store.ErrNotProvisioned) {
			return fmt.Errorf("%w; NATS has not put that right, which takes 2.12 or later: %w", s.lacking, err)
		}
	}
	if err := s.bind(ctx); err != nil {
		return err
	}
	return s.lacking
}
