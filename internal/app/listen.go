package app

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"sync/atomic"

	"github.com/clouddriver/clouddriver/internal/config"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

func listen(cfg config.Service) (net.Listener, error) {
	if cfg.TLS.CertFile == "" {
		return net.Listen("tcp", cfg.Listen)
	}
	first, err := loadTLS(cfg.TLS)
	if err != nil {
		return nil, err
	}
	var lastGood atomic.Pointer[tls.Config]
	lastGood.Store(first)
	// The files are read for each connection, so a renewed certificate needs no
	// restart. Halfway through a renewal, the certificate and key do not match.
	return tls.Listen("tcp", cfg.Listen, &tls.Config{
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			if loaded, err := loadTLS(cfg.TLS); err == nil {
				lastGood.Store(loaded)
			}
			return lastGood.Load(), nil
		},
	})
}

func loadTLS(files config.TLS) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(files.CertFile, files.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("clouddriver.tls: %w", err)
	}
	loaded := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	if files.ClientCAFile == "" {
		return loaded, nil
	}
	authorities, err := textfile.ReadFile(files.ClientCAFile)
	if err != nil {
		return nil, fmt.Errorf("clouddriver.tls.clientCAFile: %w", err)
	}
	loaded.ClientAuth = tls.RequireAndVerifyClientCert
	loaded.ClientCAs = x509.NewCertPool()
	if !loaded.ClientCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("clouddriver.tls.clientCAFile: %s holds no PEM certificate", files.ClientCAFile)
	}
	return loaded, nil
}
