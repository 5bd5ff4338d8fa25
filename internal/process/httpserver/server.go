// Package httpserver is what the HTTP servers have in common: TLS, which pages may call them,
// and a bound on connections that no client can use to keep the others out.
package httpserver

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"time"
)

// renewEvery is how often the certificate's files are read again.
const renewEvery = 10 * time.Second

// Settings are part of a service's configuration.
type Settings struct {
	AllowedOrigins string `split_words:"true" desc:"The origins of the pages that may play, separated by commas"`
	TLSCert        string `split_words:"true" desc:"A PEM file with the certificate to serve players with"`
	TLSKey         string `split_words:"true" desc:"A PEM file with that certificate's key"`
	Exposure
}

// Server is a server's checked Settings. The zero value serves plain HTTP, and allows no page of another origin.
type Server struct {
	Origins Origins
	// Grace is how long stopping waits for the requests under way. With 0, they are cut.
	Grace time.Duration
	// Evicted, if set, hears of each connection that is closed to make room for another.
	Evicted func()
	// certificate is nil without TLS.
	certificate *certificate
}

// Load names the first setting that is wrong.
func (c Settings) Load() (s Server, err error) {
	s.Origins, err = ParseOrigins(c.AllowedOrigins)
	if err != nil || c.TLSCert == "" && c.TLSKey == "" {
		return s, err
	}
	if c.TLSCert == "" || c.TLSKey == "" {
		return s, errors.New("AREAMESH_TLS_CERT and AREAMESH_TLS_KEY are set together")
	}
	s.certificate = &certificate{certFile: c.TLSCert, keyFile: c.TLSKey}
	if _, err := s.certificate.at(time.Now()); err != nil {
		return s, fmt.Errorf("AREAMESH_TLS_CERT, AREAMESH_TLS_KEY: %w", err)
	}
	return s, nil
}

// Secure reports whether players are served over TLS.
func (s Server) Secure() bool { return s.certificate != nil }

func (s Server) tlsConfig(log *slog.Logger) *tls.Config {
	renewed := func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		pair, err := s.certificate.at(time.Now())
		if err != nil {
			log.Warn("the certificate could not be read again; the last one stays in use", "error", err)
		}
		return pair, nil
	}
	return &tls.Config{GetCertificate: renewed, NextProtos: []string{"http/1.1"}}
}

type certificate struct {
	certFile, keyFile string

	lock   sync.Mutex
	pair   *tls.Certificate
	readAt time.Time
}

// at returns the last good certificate, with an error if its files have just failed to load.
func (c *certificate) at(now time.Time) (*tls.Certificate, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.pair != nil && now.Sub(c.readAt) < renewEvery {
		return c.pair, nil
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	c.readAt = now
	if err == nil {
		c.pair = &pair
	}
	// The path is left out, since it is the secret key itself if the setting was given the file's content by mistake.
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Path == c.keyFile {
		err = fmt.Errorf("cannot read the key's file: %w", failed.Err)
	}
	return c.pair, err
}
