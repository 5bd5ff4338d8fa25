package session

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/areamesh/areamesh/internal/control/downloads"
	"github.com/areamesh/areamesh/internal/control/login"
	"github.com/areamesh/areamesh/internal/control/vault"
	"github.com/areamesh/areamesh/internal/edge/auth"
	"github.com/areamesh/areamesh/internal/process/httpserver"
	"github.com/areamesh/areamesh/internal/process/proc"
	"github.com/areamesh/areamesh/internal/storage/natsstore"
)

// Config is the service's configuration. [proc.Main] reads it from AREAMESH_* variables, with the defaults
// in its tags; [Run] fills in none of them.
type Config struct {
	proc.Config
	httpserver.Settings
	auth.JWTSettings
	LoginListen string `split_words:"true" default:"127.0.0.1:27022" desc:"The address of the login routes"`
	Guests      bool   `desc:"Let anyone log in as a guest"`
	proc.Patience

	LoginsPerAddress    int    `split_words:"true" default:"300" desc:"Logins a minute from one address; 0 is no limit"`
	LoginsPerAccount    int    `split_words:"true" default:"30" desc:"Logins and resumes a minute of one account; 0 is no limit"`
	DownloadsPerAddress int    `split_words:"true" default:"2048" desc:"MiB a minute of levels' files that one address may fetch; 0 is no limit"`
	TrustedProxies      string `split_words:"true" desc:"The addresses and networks whose X-Forwarded-For is believed, separated by commas"`

	MaxQueue int `split_words:"true" default:"100000" desc:"Logins that may wait for room in the world; 0 is the default"`

	BackendListen     string `split_words:"true" desc:"The address of the routes for the game's backend; off if empty"`
	BackendKey        string `split_words:"true" desc:"The key that those routes need"`
	BackendKeyFile    string `split_words:"true" desc:"A file of such keys instead, one a line, which is read every second"`
	BackendPublishIP  string `split_words:"true" desc:"In a container, the address at which their port is published, if not AREAMESH_PUBLISH_IP"`
	CommandsPerSecond int    `split_words:"true" default:"10000" desc:"Commands a second that one copy takes from the backend; 0 is the default"`
	MaxReceipts       int    `split_words:"true" default:"10000000" desc:"Commands that the world takes in a week, the same in every copy; 0 is the default"`

	// BackendReady, if set, is called before Ready with the address of the backend's routes, if they are on.
	BackendReady func(address string) `ignored:"true"`
	// TrustNames makes a name an account, with no proof. It is for development only.
	TrustNames bool `ignored:"true"`
}

type service struct {
	*proc.Process
	config Config
	limits limits
	// verifier is nil if the world takes no JWTs.
	verifier  *auth.Verifier
	vault     vault.Vault
	logins    *login.Service
	downloads *downloads.Service
}

func (c Config) loginConfig() login.Config {
	return login.Config{Grace: c.Grace, MaxQueue: c.MaxQueue}
}

// Run runs the service until ctx ends, and then answers the logins and commands that are under way.
func Run(ctx context.Context, config Config) error {
	s, err := newService(config)
	if err != nil {
		return err
	}
	if err := errors.Join(config.CheckGrace(), config.checkMaxQueue(), config.checkBackendLimits()); err != nil {
		return err
	}
	public, err := config.Load()
	if err != nil {
		return err
	}
	host, _, err := net.SplitHostPort(config.LoginListen)
	if err != nil {
		return fmt.Errorf("AREAMESH_LOGIN_LISTEN: %q is not host:port", config.LoginListen)
	}
	if !public.Secure() && len(s.limits.proxies) == 0 {
		if err := config.CheckPlaintext("AREAMESH_TRUSTED_PROXIES", host); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", config.LoginListen)
	if err != nil {
		return fmt.Errorf("cannot serve logins on %s (AREAMESH_LOGIN_LISTEN): %w", config.LoginListen, err)
	}
	defer listener.Close()
	var forBackend *backendListener
	if config.BackendListen != "" {
		forBackend, err = config.listenForBackend(public)
		if err != nil {
			return err
		}
		defer forBackend.Close()
	}
	s.Process, err = proc.Start(ctx, "session", config.Config, natsstore.Open)
	if err != nil {
		return err
	}
	defer s.Close()
	s.vault = vault.Vault{Players: s.Store.Players}
	s.logins, err = login.Start(ctx, s.Node, config.loginConfig())
	if err != nil {
		return err
	}
	s.downloads = downloads.Start(s.Node)
	s.observeLimits()
	s.observeQueue()
	public.Grace = stopGrace
	public.Evicted = func() { s.Count("connections_evicted", 1) }
	stopBackend, err := s.startBackend(public, forBackend)
	if err != nil {
		return err
	}
	stopLogins := public.Serve(s.observe(s.routes(public.Origins)), s.Log, maxConnections, listener)
	// This is deferred last, so that the requests under way finish while the process still has NATS.
	defer sideBySide(stopLogins, stopBackend)
	if s.verifier != nil {
		s.Every(time.Second, func(ctx context.Context) { s.verifier.Refresh(ctx, s.Log) })
	}
	if err := s.Ready(ctx, listener.Addr().String()); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}

func sideBySide(first, second func()) {
	var both sync.WaitGroup
	both.Go(first)
	both.Go(second)
	both.Wait()
}

func newService(config Config) (s *service, err error) {
	s = &service{config: config}
	if config.TakesJWTs() {
		// The issuer goes by the wall clock, from which the world's may have drifted.
		s.verifier, err = auth.NewVerifier(config.JWTSettings, time.Now)
		if err != nil {
			return nil, err
		}
	} else if !config.Guests && !config.TrustNames {
		return nil, errors.New("nobody could log in: set AREAMESH_JWT_SECRET_FILE or AREAMESH_JWKS_URL, or AREAMESH_GUESTS=true")
	}
	s.limits, err = newLimits(config)
	return s, err
}
