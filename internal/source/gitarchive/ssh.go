package gitarchive

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/textfile"
)

// SSHLogin says who we are, and how to tell that the server is the right one.
type SSHLogin struct {
	KeyFile, Passphrase string
	// KnownHostsFile defaults to the files that ssh itself would read.
	KnownHostsFile string
	// TrustUnknownHosts accepts any server, unless KnownHostsFile is set.
	TrustUnknownHosts bool
}

// OverSSH runs upload-pack on the server. repository must come from ParseURL.
func OverSSH(rules *outbound.Rules, repository *url.URL, login SSHLogin) Remote {
	return func(ctx context.Context) (session, error) {
		address := hostPort(repository, "22")
		settings, err := login.settings(cmp.Or(repository.User.Username(), "git"), address)
		if err != nil {
			return nil, err
		}
		conn, err := dial(ctx, rules, address)
		if err != nil {
			return nil, err
		}
		s, err := startUploadPack(conn, address, settings, repository.Path)
		if err != nil {
			_ = conn.Close()
			return nil, sshFailure(err)
		}
		return s, nil
	}
}

func startUploadPack(conn net.Conn, address string, settings *ssh.ClientConfig, path string) (*streamSession, error) {
	secured, channels, requests, err := ssh.NewClientConn(conn, address, settings)
	if err != nil {
		return nil, err
	}
	client := ssh.NewClient(secured, channels, requests)
	command, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	to, errIn := command.StdinPipe()
	from, errOut := command.StdoutPipe()
	stderr, errErr := command.StderrPipe()
	if err := errors.Join(errIn, errOut, errErr); err != nil {
		return nil, err
	}
	// In ssh://host/~user/repo, the tilde is meant to come first.
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	if err := command.Start(service + " '" + path + "'"); err != nil {
		return nil, err
	}
	readStderr := func() string {
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		said, _ := io.ReadAll(io.LimitReader(stderr, 300))
		return strings.Join(strings.Fields(string(said)), " ")
	}
	return &streamSession{from: from, to: to, Closer: client, stderr: readStderr}, nil
}

func (l SSHLogin) settings(user, address string) (*ssh.ClientConfig, error) {
	key, err := textfile.ReadFile(l.KeyFile)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "read sshPrivateKeyFilePath: %w", err)
	}
	signer, err := ssh.ParsePrivateKey(key)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && l.Passphrase != "" {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(key, []byte(l.Passphrase))
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "open the account's SSH key: %w", err)
	}
	settings := &ssh.ClientConfig{User: user, Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}}
	if l.TrustUnknownHosts && l.KnownHostsFile == "" {
		settings.HostKeyCallback = ssh.InsecureIgnoreHostKey() //nolint:gosec // The operator asked for it.
		return settings, nil
	}
	if settings.HostKeyCallback, err = knownhosts.New(l.knownHostsFiles()...); err != nil {
		return nil, fault.New(fault.Invalid, "read the known hosts: %w", err)
	}
	settings.HostKeyAlgorithms = knownFirst(settings.HostKeyCallback, address)
	return settings, nil
}

func (l SSHLogin) knownHostsFiles() []string {
	if l.KnownHostsFile != "" {
		return []string{l.KnownHostsFile}
	}
	files := []string{"/etc/ssh/ssh_known_hosts"}
	if home, err := os.UserHomeDir(); err == nil {
		files = append(files, filepath.Join(home, ".ssh", "known_hosts"))
	}
	return slices.DeleteFunc(files, func(file string) bool {
		_, err := os.Stat(file)
		return err != nil
	})
}

// knownFirst asks for a kind of host key that is on file. A server has several
// and the file often only one; any other would look like an impostor's. The
// checker tells which it has only when shown a wrong key.
func knownFirst(check ssh.HostKeyCallback, address string) []string {
	wrong, err := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	if err != nil {
		return nil
	}
	mismatch, ok := errors.AsType[*knownhosts.KeyError](check(address, &net.TCPAddr{}, wrong))
	if !ok {
		return nil
	}
	var algorithms []string
	for _, known := range mismatch.Want {
		if known.Key.Type() == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		} else {
			algorithms = append(algorithms, known.Key.Type())
		}
	}
	return append(algorithms, ssh.SupportedAlgorithms().HostKeys...)
}

func sshFailure(err error) error {
	unknown, ok := errors.AsType[*knownhosts.KeyError](err)
	switch {
	case ok && len(unknown.Want) == 0:
		return fault.New(fault.Invalid, "the server is not a known host; add its key to the account's sshKnownHostsFilePath")
	case ok:
		return fault.New(fault.Invalid, "the server's key differs from the one among the known hosts")
	// The SSH package has no type for this error.
	case strings.Contains(err.Error(), "unable to authenticate"):
		return fault.New(fault.Forbidden, "the server refused the account's SSH key")
	}
	return err
}
