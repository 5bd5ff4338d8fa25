package session

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/areamesh/areamesh/internal/control/downloads"
	"github.com/areamesh/areamesh/internal/model/level"
	"github.com/areamesh/areamesh/internal/model/refusal"
)

const (
	levelFilePattern = "GET /v1/levels/{digest}"
	// An address's allowance is counted in units. Each request takes one, and its answer another for each whole unit of its size.
	downloadUnitBytes   = 16 << 10
	downloadUnitsPerMiB = 1 << 20 / downloadUnitBytes
	// A client has sendPatience to take an answer, and a second more for each slowestBytesPerSecond of it.
	sendPatience          = 20 * time.Second
	slowestBytesPerSecond = 32 << 10
)

// serveLevelFile needs no login: a file's name cannot be guessed, and so caches on the way may keep it for everyone.
func (s *service) serveLevelFile(w http.ResponseWriter, r *http.Request) {
	address := s.limits.proxies.Caller(r).Address
	file, release, err := s.openLevelFile(r, address)
	if err != nil {
		s.Count("level_files_refused", 1)
		writeAnswer(w, nil, err)
		return
	}
	defer release()
	header, body := w.Header(), file.Data
	if file.Gzipped != nil && acceptsGzip(r) {
		header.Set("Content-Encoding", "gzip")
		body = file.Gzipped
	}
	header.Add("Vary", "Accept-Encoding")
	header.Set("Cache-Control", "public, max-age=31536000, immutable")
	header.Set("Content-Type", "application/octet-stream")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	s.limits.downloads.Charge(address, len(body)/downloadUnitBytes, s.Clock.Now())
	s.Count("level_files", 1)
	patience := sendPatience + time.Duration(len(body)/slowestBytesPerSecond)*time.Second
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience))
	_, _ = w.Write(body)
}

func (s *service) openLevelFile(r *http.Request, address string) (*downloads.File, func(), error) {
	if wait := s.limits.downloads.Take(address, s.Clock.Now()); wait > 0 {
		seconds := int((wait + time.Second - 1) / time.Second)
		message := fmt.Sprintf("this address has fetched too much; try again in %d s (the limit is AREAMESH_DOWNLOADS_PER_ADDRESS)", seconds)
		return nil, nil, tooOftenError{refusal.New(refusal.RateLimited, "%s", message), seconds}
	}
	digest, err := level.ParseDigest(r.PathValue("digest"))
	if err != nil {
		return nil, nil, refusal.New(refusal.Invalid, "a file is named by its SHA-256: %v", err)
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	return s.downloads.Open(ctx, digest)
}

func acceptsGzip(r *http.Request) bool {
	for item := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(item, " ", ""), ";q=")
		if strings.EqualFold(coding, "gzip") {
			q, _ := strconv.ParseFloat(weight, 64)
			return !weighted || q > 0
		}
	}
	return false
}
