package natsbus

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/areamesh/areamesh/internal/process/secret"
)

// Access says who a process is to NATS, and which servers it trusts. The zero value suits a NATS
// without users or TLS.
type Access struct {
	NatsUser         string `split_words:"true" desc:"The NATS user"`
	NatsPassword     string `split_words:"true" desc:"That user's password"`
	NatsPasswordFile string `split_words:"true" desc:"A file that holds the password instead"`
	NatsCA           string `split_words:"true" desc:"A PEM file with the authority that signed NATS's certificates; makes TLS a must"`
}

// ErrAccess marks a failure to connect that another try will not cure.
var ErrAccess = errors.New("no access to NATS")

// A user's name becomes one token of its inbox's subjects.
var userPattern = regexp.MustCompile(`^[\w-]{1,64}$`)

func accessFromEnvironment() Access {
	return Access{
		NatsUser: os.Getenv("AREAMESH_NATS_USER"), NatsPassword: os.Getenv("AREAMESH_NATS_PASSWORD"),
		NatsPasswordFile: os.Getenv("AREAMESH_NATS_PASSWORD_FILE"), NatsCA: os.Getenv("AREAMESH_NATS_CA"),
	}
}

// options returns what nats.Connect needs for this access, and the user, who may be named in the URLs.
func (a Access) options(urls string) (options []nats.Option, user string, err error) {
	user, password, file := a.NatsUser, a.NatsPassword, a.NatsPasswordFile
	// source is what an error calls the password.
	source := "AREAMESH_NATS_PASSWORD"
	// nats.go prefers a URL's credentials to any others.
	if inURL := credentials(urls); inURL != nil {
		given, hasPassword := inURL.Password()
		// A name without a password is a token, which nats.go sends by itself.
		if !hasPassword {
			return a.withCA(nil, "")
		}
		user = inURL.Username()
		password = given
		file = ""
		source = "the password in the NATS URL"
	}
	password, err = secret.Read(source, password, file)
	if err != nil {
		return nil, "", err
	}
	switch {
	case user == "" && password == "":
		return a.withCA(nil, "")
	case user == "":
		return nil, "", errors.New("a NATS password is set, but not AREAMESH_NATS_USER")
	case !userPattern.MatchString(user):
		return nil, "", errors.New("AREAMESH_NATS_USER is not 1 to 64 letters, digits, _ or -")
	case password == "":
		return nil, "", fmt.Errorf("the user %s needs AREAMESH_NATS_PASSWORD or AREAMESH_NATS_PASSWORD_FILE", user)
	}
	return a.withCA([]nats.Option{nats.UserInfo(user, password), nats.CustomInboxPrefix("_INBOX." + user)}, user)
}

// withCA adds the option that makes TLS a must, if an authority is set. It passes user through.
func (a Access) withCA(options []nats.Option, user string) ([]nats.Option, string, error) {
	if a.NatsCA == "" {
		return options, user, nil
	}
	text, err := os.ReadFile(a.NatsCA)
	if err != nil {
		return nil, "", fmt.Errorf("AREAMESH_NATS_CA: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(text) {
		return nil, "", fmt.Errorf("AREAMESH_NATS_CA: %s holds no PEM certificate", a.NatsCA)
	}
	return append(options, nats.Secure(&tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12})), user, nil
}

func credentials(urls string) *url.Userinfo {
	for part := range strings.SplitSeq(urls, ",") {
		if u, err := parseURL(part); err == nil && u.User != nil {
			return u.User
		}
	}
	return nil
}

// explain names the setting behind a refused connection, or returns "".
func explain(err error, user string) string {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization) && user == "":
		return "it wants AREAMESH_NATS_USER and a password"
	case errors.Is(err, nats.ErrAuthorization):
		return "it does not know the user " + user + " with that password"
	case unverified:
		return "its certificate does not pass; check AREAMESH_NATS_CA and the host's name"
	case errors.Is(err, nats.ErrSecureConnWanted):
		return "it offers no TLS, which AREAMESH_NATS_CA or a tls:// URL asks for"
	}
	return ""
}
