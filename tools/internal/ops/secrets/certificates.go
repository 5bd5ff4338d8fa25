package secrets

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// knownHosts are the nodes' names on loopback, in Compose and in Kubernetes.
var knownHosts = []string{"localhost", "127.0.0.1", "::1", "nats-0", "nats-1", "nats-2", "nats-0.nats", "nats-1.nats", "nats-2.nats"}

var hostPattern = regexp.MustCompile(`^(\*\.)?[a-zA-Z0-9][a-zA-Z0-9-]{0,62}(\.[a-zA-Z0-9][a-zA-Z0-9-]{0,62})*$`)

// CheckHost refuses what a certificate cannot name.
func CheckHost(host string) error {
	if net.ParseIP(host) == nil && (len(host) > 253 || !hostPattern.MatchString(host)) {
		return fmt.Errorf("%q is not a host name or an IP address", host)
	}
	return nil
}

func (f *folder) addCertificates(hosts []string, now time.Time) error {
	// A day's slack is for machines whose clocks are behind.
	from := now.AddDate(0, 0, -1)
	authority, err := f.addPair("ca", ownerMode, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "areamesh NATS authority"}, NotBefore: from, NotAfter: now.AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	})
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "areamesh NATS node"}, NotBefore: from, NotAfter: now.AddDate(2, 0, 0),
		// On a route, a node is the client too.
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range slices.Concat(knownHosts, hosts) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	node, err := f.addPair("nats", mountedMode, authority, template)
	if err != nil {
		return err
	}
	const renew = "remove it and nats-key.pem to have new ones"
	if node.Leaf.CheckSignatureFrom(authority.Leaf) != nil {
		return fmt.Errorf("nats.pem is not signed by ca.pem; %s", renew)
	}
	for _, host := range hosts {
		if !slices.Contains(node.Leaf.DNSNames, host) && node.Leaf.VerifyHostname(host) != nil {
			return fmt.Errorf("nats.pem does not name %s; %s", host, renew)
		}
	}
	return nil
}

// addPair loads NAME.pem and NAME-key.pem, or makes both. Without a signer, the pair signs itself.
func (f *folder) addPair(name string, keyMode fs.FileMode, signer *tls.Certificate, template *x509.Certificate) (*tls.Certificate, error) {
	certFile, keyFile := name+".pem", name+"-key.pem"
	if f.has(certFile) || f.has(keyFile) {
		pair, err := tls.LoadX509KeyPair(filepath.Join(f.path, certFile), filepath.Join(f.path, keyFile))
		if err != nil {
			return nil, fmt.Errorf("%s and %s are not a pair; remove both to have new ones: %w", certFile, keyFile, err)
		}
		f.kept = append(f.kept, certFile, keyFile)
		return &pair, nil
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	f.add(certFile, mountedMode, certPEM)
	f.add(keyFile, keyMode, keyPEM)
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	return &pair, err
}
