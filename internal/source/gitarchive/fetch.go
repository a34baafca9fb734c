package gitarchive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/clouddriver/clouddriver/internal/fault"
)

const service = transport.UploadPackServiceName

// maxRefsBytes allows for about a million refs; hosts keep two per pull request.
const maxRefsBytes = 64 << 20

// Remote starts a session with a repository's upload-pack.
type Remote func(context.Context) (session, error)

// session is one round: the server lists its refs, and then sends the pack that it is asked for.
type session interface {
	listRefs(context.Context) (*packp.AdvRefs, error)
	uploadPack(context.Context, *packp.UploadPackRequest) (io.Reader, error)
	io.Closer
}

var (
	commitLike = regexp.MustCompile(`^[0-9a-fA-F]{7,40}$`)
	// errNeedsHistory means that the server would not send a commit by its hash.
	errNeedsHistory = errors.New("the commit was not sent")
	errNoVersion    = fault.New(fault.NotFound, "there is no such branch, tag or commit")
)

// fetch returns a pack and the object in it that version names. It takes that
// one commit if the server allows, and otherwise all branches and tags.
func fetch(ctx context.Context, remote Remote, version string, held *lease) (*pack, plumbing.Hash, error) {
	p, found, err := fetchOnce(ctx, remote, version, held, true)
	if errors.Is(err, errNeedsHistory) {
		held.release()
		return fetchOnce(ctx, remote, version, held, false)
	}
	return p, found, err
}

func fetchOnce(ctx context.Context, remote Remote, version string, held *lease, tryHash bool) (*pack, plumbing.Hash, error) {
	s, err := remote(ctx)
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}
	// Whatever was wanted has been read by then, and is checksummed.
	defer func() { _ = s.Close() }()
	refs, err := readRefs(ctx, s)
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}

	if hash, ok := advertised(refs, version); ok {
		p, err := download(ctx, s, refs, []plumbing.Hash{hash}, true, held)
		return p, hash, err
	}
	if !commitLike.MatchString(version) {
		return nil, plumbing.ZeroHash, errNoVersion
	}
	if tryHash && plumbing.IsHash(version) && refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
		hash := plumbing.NewHash(version)
		p, err := download(ctx, s, refs, []plumbing.Hash{hash}, true, held)
		// Servers refuse in many ways; only our own limits are final.
		if err != nil && !fault.Is(err, fault.TooLarge) && ctx.Err() == nil {
			err = errNeedsHistory
		}
		return p, hash, err
	}

	var tips []plumbing.Hash
	for name, hash := range refs.References {
		if ref := plumbing.ReferenceName(name); ref.IsBranch() || ref.IsTag() {
			tips = append(tips, hash)
		}
	}
	if len(tips) == 0 {
		return nil, plumbing.ZeroHash, errNoVersion
	}
	p, err := download(ctx, s, refs, tips, false, held)
	if err != nil {
		return nil, plumbing.ZeroHash, err
	}
	hash, err := p.commitByPrefix(strings.ToLower(version))
	return p, hash, err
}

func limitRefs(r io.ReadCloser) io.ReadCloser { return http.MaxBytesReader(nil, r, maxRefsBytes) }

func readRefs(ctx context.Context, s session) (*packp.AdvRefs, error) {
	refs, err := s.listRefs(ctx)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, fault.New(fault.TooLarge, "the list of refs is larger than %d bytes", maxRefsBytes)
	}
	if said, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return nil, fault.New(fault.NotFound, "the server said: %.300s", said.Text)
	}
	if errors.Is(err, packp.ErrEmptyAdvRefs) || errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return nil, errNoVersion
	}
	if err != nil {
		return nil, fmt.Errorf("list the refs: %w", err)
	}
	return refs, nil
}

// advertised looks version up as "git clone --branch" does, a branch before a
// tag. A full hash is never read as a name: whoever can push could otherwise
// change what a pinned commit deploys.
func advertised(refs *packp.AdvRefs, version string) (plumbing.Hash, bool) {
	if plumbing.IsHash(version) {
		hash := plumbing.NewHash(version)
		return hash, slices.Contains(slices.Collect(maps.Values(refs.References)), hash)
	}
	if version == "HEAD" && refs.Head != nil {
		return *refs.Head, true
	}
	for _, prefix := range []string{"refs/heads/", "refs/tags/", ""} {
		if hash, ok := refs.References[prefix+version]; ok {
			return hash, true
		}
	}
	return plumbing.ZeroHash, false
}

func download(
	ctx context.Context, s session, refs *packp.AdvRefs, wants []plumbing.Hash, shallow bool, held *lease,
) (*pack, error) {
	request := packp.NewUploadPackRequest()
	request.Wants = wants
	// Azure DevOps serves no client that lacks multi_ack_detailed. With nothing
	// to negotiate, it changes nothing else.
	options := []capability.Capability{
		capability.MultiACKDetailed, capability.OFSDelta, capability.Sideband64k, capability.NoProgress,
	}
	if shallow && refs.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(1)
		options = append(options, capability.Shallow)
	}
	for _, option := range options {
		if refs.Capabilities.Supports(option) {
			if err := request.Capabilities.Set(option); err != nil {
				return nil, err
			}
		}
	}
	data, err := s.uploadPack(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("ask for the commit: %w", err)
	}
	if request.Capabilities.Supports(capability.Sideband64k) {
		data = sideband.NewDemuxer(sideband.Sideband64k, data)
	}
	return readPack(ctx, data, held)
}
