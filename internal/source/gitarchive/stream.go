package gitarchive

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/url"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"github.com/clouddriver/clouddriver/internal/fault"
	"github.com/clouddriver/clouddriver/internal/outbound"
	"github.com/clouddriver/clouddriver/internal/safe"
)

// streamSession runs over SSH or plain TCP. go-git's transports for those dial by
// themselves, where the account's rules cannot see the address.
type streamSession struct {
	from io.Reader
	to   io.Writer
	io.Closer
	// stderr returns what the server said about a failure. It is nil where there is no such stream.
	stderr func() string
}

func (s *streamSession) listRefs(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(limitRefs(io.NopCloser(s.from)))
	if err != nil && s.stderr != nil {
		if said := s.stderr(); said != "" {
			return nil, fault.New(fault.NotFound, "the server said: %s", said)
		}
	}
	return refs, err
}

func (s *streamSession) uploadPack(_ context.Context, request *packp.UploadPackRequest) (io.Reader, error) {
	if err := request.UploadRequest.Encode(s.to); err != nil {
		return nil, err
	}
	if err := pktline.NewEncoder(s.to).EncodeString("done\n"); err != nil {
		return nil, err
	}
	reply := packp.NewUploadPackResponse(request)
	return reply, reply.Decode(io.NopCloser(s.from))
}

// OverTCP speaks the protocol of git:// URLs, which has no login.
func OverTCP(rules *outbound.Rules, repository *url.URL) Remote {
	return func(ctx context.Context) (session, error) {
		conn, err := dial(ctx, rules, hostPort(repository, "9418"))
		if err != nil {
			return nil, err
		}
		command := packp.GitProtoRequest{RequestCommand: service, Pathname: repository.Path, Host: repository.Host}
		if err := command.Encode(conn); err != nil {
			_ = conn.Close()
			return nil, err
		}
		return &streamSession{from: conn, to: conn, Closer: conn}, nil
	}
}

func hostPort(u *url.URL, defaultPort string) string {
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))
}

// dial returns a connection that closes when ctx ends.
func dial(ctx context.Context, rules *outbound.Rules, address string) (net.Conn, error) {
	conn, err := rules.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, outbound.Unreachable(err)
	}
	return boundConn{conn, safe.AfterDone(ctx, func() { _ = conn.Close() })}, nil
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}
